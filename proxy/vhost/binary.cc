#include <algorithm>
#include <utility>

#include "proxy/reader.h"
#include "proxy/vhost/steps.h"
#include "proxy/virtio/binary.h"

// After the header come records: a kind, a size of four bytes, and a body.

namespace ringside::proxy::vhost {
namespace {

enum class Record : std::uint8_t {
  kGuest,    ///< A virtio input.
  kMessage,  ///< The request in four bytes, the number of fds, the payload.
  kReset,
  kCount,
};

void append(Bytes& bytes, ByteView more) {
  bytes.insert(bytes.end(), more.begin(), more.end());
}

void add_record(Bytes& bytes, Record kind, ByteView body) {
  bytes.push_back(static_cast<std::uint8_t>(kind));
  append(bytes, bytes_of(static_cast<std::uint32_t>(body.size())));
  append(bytes, body);
}

void add_guest_steps(Episode& episode, ByteView input) {
  for (virtio::Step& step : virtio::decode(input)) {
    episode.emplace_back(std::move(step));
  }
}

Message read_message(ByteReader body) {
  const auto request = static_cast<Request>(body.integer(sizeof(Request)));
  const auto fds =
      static_cast<std::uint8_t>(body.byte() % (Message::kMostFds + 1));
  return {request, to_bytes(body.take(Message::kLargestPayload)), fds};
}

void add_episode(Bytes& bytes, const Episode& episode) {
  virtio::Steps run;
  const auto end_run = [&] {
    if (!run.empty()) {
      add_record(bytes, Record::kGuest, virtio::encode(std::exchange(run, {})));
    }
  };
  for (const Step& step : episode) {
    if (const auto* message = std::get_if<Message>(&step)) {
      end_run();
      Bytes body = to_bytes(bytes_of(message->request));
      body.push_back(message->fds);
      append(body, message->payload);
      add_record(bytes, Record::kMessage, body);
    } else {
      run.push_back(std::get<virtio::Step>(step));
    }
  }
  end_run();
}

}  // namespace

bool has_messages(const Episode& episode) {
  return std::any_of(episode.begin(), episode.end(), [](const Step& step) {
    return std::holds_alternative<Message>(step);
  });
}

bool has_messages(const Episodes& episodes) {
  return std::any_of(episodes.begin(), episodes.end(),
                     [](const Episode& each) { return has_messages(each); });
}

Episodes decode(ByteView input) {
  Episodes episodes(1);
  if (!as_text(input).starts_with(kMagic)) {
    add_guest_steps(episodes.back(), input);
    return episodes;
  }
  ByteReader reader(input);
  reader.take(kMagic.size() + 1);
  while (!reader.done()) {
    const auto kind = static_cast<Record>(
        reader.byte() % static_cast<std::uint8_t>(Record::kCount));
    const ByteView body = reader.take(reader.integer(sizeof(std::uint32_t)));
    Episode& episode = episodes.back();
    if (kind == Record::kReset) {
      episodes.emplace_back();
    } else if (episode.size() < virtio::kMaxSteps) {
      if (kind == Record::kGuest) {
        add_guest_steps(episode, body);
      } else {
        episode.emplace_back(read_message(ByteReader(body)));
      }
      episode.resize(std::min(episode.size(), virtio::kMaxSteps));
    }
  }
  return episodes;
}

Bytes encode(const Episodes& episodes) {
  if (episodes.size() == 1 && !has_messages(episodes)) {
    virtio::Steps steps;
    for (const Step& step : episodes.front()) {
      steps.push_back(std::get<virtio::Step>(step));
    }
    return virtio::encode(std::move(steps));
  }
  Bytes bytes = to_bytes(as_bytes(kMagic));
  bytes.push_back(kVersion);
  for (const Episode& episode : episodes) {
    if (&episode != &episodes.front()) {
      add_record(bytes, Record::kReset, {});
    }
    add_episode(bytes, episode);
  }
  return bytes;
}

}  // namespace ringside::proxy::vhost

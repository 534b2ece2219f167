#include "harness/kinds/firmware/search/message_maker.h"

#include <algorithm>

#include "proxy/firmware/message_mutation.h"
#include "proxy/firmware/messages.h"
#include "proxy/firmware/values.h"

namespace ringside::firmware {
namespace {

using proxy::Bytes;
using proxy::firmware::Stream;

/// Past this, each takes the place of one in the later half. Seeds come first,
/// and so stay.
constexpr std::size_t kMostMessages = 1024;

}  // namespace

void MessageMaker::remember(Bytes message) {
  const std::size_t hash =
      std::hash<std::string_view>()(proxy::as_text(message));
  if (message.empty() || message.size() > proxy::firmware::kMaxMessage ||
      !seen_.insert(hash).second) {
    return;
  }
  if (samples_.size() < kMostMessages) {
    samples_.push_back(std::move(message));
  } else {
    samples_[kMostMessages - 1 - hash % (kMostMessages / 2)] =
        std::move(message);
    seen_.clear();
  }
}

void MessageMaker::remember(const proxy::firmware::Streams& input) {
  for (Bytes& message : messages_in(input)) {
    remember(std::move(message));
  }
  if (input.streams.size() == 1 && input.streams[0].address == Stream::kAny) {
    remember(input.streams[0].bytes);
  }
}

proxy::ByteView MessageMaker::sample(proxy::Random& random) const {
  return samples_.empty() ? proxy::ByteView() : random.pick(samples_);
}

Bytes MessageMaker::make(std::size_t room, proxy::Random& random) const {
  Bytes message = proxy::to_bytes(sample(random));
  if (!message.empty() && !random.one_in(4)) {
    for (auto count = random.below(3); count > 0; --count) {
      proxy::firmware::mutate_message(message, sample(random), {}, random);
    }
  } else {
    // Random bytes show best which of them a comparison is about.
    message.resize(random.one_in(8) ? random.below(8) : 12 + random.below(52));
    const bool is_text = random.one_in(4);
    std::ranges::generate(message, [&] {
      return is_text ? proxy::firmware::random_value(1, random) : random.next();
    });
    if (are_frames_ ? !random.one_in(8) : random.one_in(16)) {
      message = proxy::firmware::frame_around(message, random);
    }
  }
  const Bytes whole = message;
  message.resize(std::min(message.size(), room));
  proxy::firmware::reseal(whole, message);
  return message;
}

}  // namespace ringside::firmware

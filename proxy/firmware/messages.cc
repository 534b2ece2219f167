#include "proxy/firmware/messages.h"

#include <algorithm>

#include "proxy/firmware/values.h"
#include "proxy/virtio/frame.h"

namespace ringside::proxy::firmware {
namespace {

void splice(Bytes& into, std::size_t offset, std::size_t length,
            ByteView bytes) {
  const auto at = into.begin() + std::min(offset, into.size());
  into.insert(
      into.erase(at, at + std::min<std::size_t>(length, into.end() - at)),
      bytes.begin(), bytes.end());
}

}  // namespace

std::optional<ByteView> first_message(ByteView stream) {
  if (stream.size() < kMessageHeader) {
    return std::nullopt;
  }
  const std::size_t size = load_le(stream.first(kMessageHeader));
  return size <= std::min(kMaxMessage, stream.size() - kMessageHeader)
             ? std::optional(stream.subspan(kMessageHeader, size))
             : std::nullopt;
}

std::vector<Bytes> split_messages(ByteView stream) {
  std::vector<Bytes> messages;
  while (const auto message = first_message(stream)) {
    messages.push_back(to_bytes(*message));
    stream = stream.subspan(kMessageHeader + message->size());
  }
  return messages;
}

void append_message(Bytes& stream, ByteView message) {
  message = message.first(std::min(message.size(), kMaxMessage));
  append_value(stream, message.size(), kMessageHeader);
  stream.insert(stream.end(), message.begin(), message.end());
}

Bytes join_messages(const std::vector<Bytes>& messages) {
  Bytes stream;
  for (const Bytes& message : messages) {
    append_message(stream, message);
  }
  return stream;
}

std::vector<Bytes> messages_in(const Streams& input) {
  const auto stream =
      std::ranges::find_if(input.streams, &Stream::has_messages);
  return stream != input.streams.end() ? split_messages(stream->bytes)
                                       : std::vector<Bytes>();
}

Streams input_of_messages(const std::vector<Bytes>& messages) {
  return {.streams = {{Stream::kSchedule},
                      {Stream::kMessages, join_messages(messages)}},
          .plain = false,
          .faithful = true};
}

void reseal(ByteView before, Bytes& after) {
  using virtio::Repair;
  Bytes repaired = to_bytes(before);
  if (virtio::repair_bare_frame(repaired, Repair::kChecksums) &&
      std::ranges::equal(repaired, before)) {
    // A length that was changed on purpose stays wrong.
    virtio::repair_bare_frame(after, before.size() != after.size()
                                         ? Repair::kAll
                                         : Repair::kChecksums);
  }
}

bool cut_last_payload(Streams& input, std::size_t size) {
  const auto stream =
      std::ranges::find_if(input.streams, &Stream::has_messages);
  std::vector<Bytes> messages = messages_in(input);
  if (messages.empty()) {
    return false;
  }
  const Bytes before = messages.back();
  size += virtio::payload_offset(before);
  if (before.size() <= size) {
    return false;
  }
  messages.back().resize(size);
  reseal(before, messages.back());
  stream->bytes = join_messages(messages);
  return true;
}

void edit_message(Stream& stream, std::size_t offset,
                  const std::function<void(Bytes&, std::size_t)>& edit) {
  std::vector<Bytes> messages = split_messages(stream.bytes);
  for (Bytes& message : messages) {
    if (offset < kMessageHeader) {
      return;
    }
    offset -= kMessageHeader;
    if (offset <= message.size()) {
      const Bytes before = message;
      edit(message, offset);
      reseal(before, message);
      stream.bytes = join_messages(messages);
      return;
    }
    offset -= message.size();
  }
}

void replace_bytes(Stream& stream, std::size_t offset, std::size_t length,
                   ByteView bytes) {
  if (!stream.has_messages()) {
    splice(stream.bytes, offset, length, bytes);
    return;
  }
  edit_message(stream, offset, [&](Bytes& message, std::size_t at) {
    if (at < message.size() || length == 0) {
      splice(message, at, length, bytes);
    }
  });
}

}  // namespace ringside::proxy::firmware

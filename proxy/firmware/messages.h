#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "proxy/firmware/streams.h"

// The stream Stream::kMessages holds whole messages, each after its length.

namespace ringside::proxy::firmware {

inline constexpr std::size_t kMessageHeader = 2;
inline constexpr std::size_t kMaxMessage = 4096;

/// The first message of `stream`. Nothing unless it is whole.
std::optional<ByteView> first_message(ByteView stream);
/// As far as they are whole.
std::vector<Bytes> split_messages(ByteView stream);
/// Cuts `message` to kMaxMessage.
void append_message(Bytes& stream, ByteView message);
Bytes join_messages(const std::vector<Bytes>& messages);

/// Empty if it has no such stream.
std::vector<Bytes> messages_in(const Streams& input);
/// An input of nothing else.
Streams input_of_messages(const std::vector<Bytes>& messages);

/// If `before` was an Ethernet frame whose checksums were right, makes those of
/// `after` so too, and its lengths if its size differs.
void reseal(ByteView before, Bytes& after);

/// Cuts the last message to `size` bytes behind any headers of Ethernet and IP.
/// False if it has no more than that.
bool cut_last_payload(Streams& input, std::size_t size);

/// Calls `edit` with the message that holds `offset` of the stream, or ends
/// there, and with that place in it. Then reseals it.
void edit_message(Stream& stream, std::size_t offset,
                  const std::function<void(Bytes&, std::size_t)>& edit);

/// Replaces `length` bytes at `offset` of any stream. Among messages it stays
/// within one, and reseals that.
void replace_bytes(Stream& stream, std::size_t offset, std::size_t length,
                   ByteView bytes);

}  // namespace ringside::proxy::firmware

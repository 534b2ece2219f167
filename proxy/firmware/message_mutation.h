#pragma once

#include <vector>

#include "proxy/bytes.h"
#include "proxy/firmware/streams.h"
#include "proxy/random.h"

namespace ringside::proxy::firmware {

/// A well-formed Ethernet frame. Its addresses and ports are random, so that
/// each stands out when the firmware compares it with its own.
Bytes frame_around(ByteView payload, Random& random);

/// Changes one message. `donor` is another, and may be empty. `tokens` are what
/// the firmware has compared messages with.
void mutate_message(Bytes& message, ByteView donor,
                    std::span<const Bytes> tokens, Random& random);

/// Adds bytes or takes them out, so that something in it that is `found` bytes
/// long becomes `wanted`. The lengths that it holds follow.
void resize_message(Bytes& message, std::size_t found, std::size_t wanted,
                    Random& random);

/// Takes the byte at `offset` of a stream of messages for a length, and makes
/// what it counts longer. The lengths around it follow.
void lengthen_field(Stream& stream, std::size_t offset, Random& random);

/// Changes a stream of messages from byte `from` on: one of them, or their
/// sequence.
void mutate_messages(Bytes& stream, std::size_t from, ByteView donor_stream,
                     std::span<const Bytes> tokens, Random& random);

}  // namespace ringside::proxy::firmware

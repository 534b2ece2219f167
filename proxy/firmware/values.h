#pragma once

#include "proxy/firmware/streams.h"
#include "proxy/random.h"

namespace ringside::proxy::firmware {

/// Text, a boundary, or anything.
std::uint64_t random_value(std::size_t width, Random& random);
/// What may end a word of a command.
std::uint8_t random_separator(Random& random);
Event random_event(Random& random);
/// 1 to 64, and mostly few.
std::size_t some_count(Random& random);

void append_value(Bytes& bytes, std::uint64_t value, std::size_t width);

/// Changes bytes that are read `width` at a time, from byte `from` on. `donor`
/// may be empty.
void mutate_bytes(Bytes& bytes, std::size_t width, ByteView donor,
                  Random& random, std::size_t from = 0);

}  // namespace ringside::proxy::firmware

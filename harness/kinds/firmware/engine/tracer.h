#pragma once

#include <cstdint>

#include "proxy/bytes.h"

namespace ringside::firmware {

/// Sees what the firmware does, at about a third of the speed.
class Tracer {
 public:
  virtual ~Tracer() = default;

  /// Before the block's first instruction.
  virtual void block(std::uint32_t /*address*/) {}
  /// The operands of a subtraction that sets the flags.
  virtual void compared(std::uint32_t /*a*/, std::uint32_t /*b*/) {}
  virtual void loaded(std::uint32_t /*address*/, unsigned /*size*/,
                      std::uint32_t /*value*/) {}
  virtual void storing(std::uint32_t /*address*/, unsigned /*size*/,
                       std::uint32_t /*value*/) {}
  /// The first `size` bytes of the input's latest message have been put there.
  virtual void received(std::uint32_t /*address*/, proxy::ByteView /*message*/,
                        std::size_t /*size*/) {}
};

/// Adds `value` to a running hash.
constexpr std::uint64_t chain(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e37'79b9'7f4a'7c15U;
  return hash ^ hash >> 29;
}

}  // namespace ringside::firmware

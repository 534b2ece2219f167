#include "harness/debug/debuggee.h"

namespace ringside::debug {

std::optional<Moment> Debuggee::before(const Moment& end,
                                       std::uint64_t& steps) {
  const std::uint64_t distance = end.ticks - now().ticks;
  if (steps <= distance) {
    return Moment{end.ticks - steps};
  }
  steps -= distance;
  return std::nullopt;
}

}  // namespace ringside::debug

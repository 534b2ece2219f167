#pragma once

#include <cstdint>
#include <vector>

#include "harness/kinds/firmware/engine/core.h"

namespace ringside::firmware {

/// Where the end of the stack is not known, a recursion runs on through the
/// globals, and fails in whatever way those lead to. If the stack shows one,
/// this gives the addresses of its calls, in order of address.
std::vector<std::uint32_t> runaway_calls(Core& core);

}  // namespace ringside::firmware

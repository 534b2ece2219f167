#pragma once

#include <cstddef>

#include "harness/target/blueprint.h"

namespace ringside::campaign {

/// Runs up to `most` of the target's start inputs, or random ones if it has
/// none, each in a fresh process, and then again and again in one. Throws
/// HarnessError unless they end alike and cover the same. Gives how many it
/// ran.
std::size_t compare_with_fresh_processes(const target::Blueprint& blueprint,
                                         std::size_t most);

}  // namespace ringside::campaign

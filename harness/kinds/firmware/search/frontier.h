#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "harness/kinds/firmware/engine/core.h"

namespace ringside::firmware {

/// A branch that has gone only one way, or a call that has never returned.
struct Gate {
  /// The block that it ends, and its own address.
  std::uint32_t block = 0;
  std::uint32_t instruction = 0;
  /// Where no run has gone from it.
  std::uint32_t closed = 0;
  /// The functions behind it that have never run.
  std::vector<std::uint32_t> functions;
  /// Of all the code behind it.
  std::size_t bytes = 0;
};

/// The gate with the most code behind it. What several lead to, such as the
/// code that prints an error, is shared out among them.
std::optional<Gate> widest_gate(const Core& core);

}  // namespace ringside::firmware

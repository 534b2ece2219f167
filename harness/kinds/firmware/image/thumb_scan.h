#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "harness/kinds/firmware/image/image.h"

namespace ringside::image {

/// What an image's code shows without being run. Some data is always taken
/// for code, and some code is missed, so this is evidence and not proof.
struct CodeFacts {
  /// The words that it loads from literal pools, by their address.
  std::map<std::uint32_t, std::uint32_t> literals;
  /// Those values, and what MOVW and MOVT pairs make.
  std::set<std::uint32_t> constants;
  /// Constant addresses that it reads, writes, and calls or jumps to.
  std::set<std::uint32_t> loads;
  std::set<std::uint32_t> stores;
  std::set<std::uint32_t> jumps;

  std::size_t instructions = 0;
  std::size_t beyond_v6m = 0;  ///< Those that a Cortex-M0 lacks.
  std::size_t fpv5 = 0;        ///< Those that a Cortex-M4's FPU lacks.
  std::size_t v8m = 0;         ///< Those that only ARMv8-M has.
  std::size_t v81m = 0;        ///< Those that only ARMv8.1-M has.
  std::size_t semihosting_calls = 0;
};

/// Follows branches from `roots`, and calls to `call_depth` levels.
CodeFacts scan_code(const Image& image, const std::vector<std::uint32_t>& roots,
                    int call_depth);

/// Functions that symbols name, and prologues that are called or pointed to.
std::vector<std::uint32_t> likely_functions(const Image& image);

}  // namespace ringside::image

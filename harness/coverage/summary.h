#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ringside::coverage {

struct Ratio {
  std::uint64_t hit = 0;
  std::uint64_t total = 0;
};

struct FileCoverage {
  std::string name;
  Ratio covered;  ///< Lines, or blocks where there are none.
  std::optional<Ratio> branches;
};

struct FunctionCoverage {
  std::string name;
  std::string file;
  Ratio covered;
};

/// What a set of inputs reaches.
struct Summary {
  /// Lines, and for QEMU branches too. Firmware has these only with DWARF.
  std::vector<FileCoverage> files;
  /// In `function_unit`.
  std::vector<FunctionCoverage> functions;
  std::string function_unit = "lines";
  /// For firmware: where each translated block that ran starts, in order.
  std::optional<std::vector<std::uint32_t>> blocks;
  std::string lcov;
};

}  // namespace ringside::coverage

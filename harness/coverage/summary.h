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

/// A firmware image, as a disassembler has it.
struct Module {
  struct Block {
    std::uint32_t address = 0;
    std::uint32_t size = 0;
  };

  std::string path;
  /// What a disassembler calls its image base: an ELF file's lowest address,
  /// and 0 for other formats.
  std::uint32_t base = 0;
  std::vector<Block> blocks;  ///< Those that ran.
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
  std::optional<Module> module;
};

}  // namespace ringside::coverage

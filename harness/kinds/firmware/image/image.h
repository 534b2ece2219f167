#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/support/files.h"
#include "harness/symbols/symbol_table.h"
#include "proxy/bytes.h"

namespace ringside::image {

struct Segment {
  std::uint32_t address = 0;
  proxy::Bytes bytes;

  [[nodiscard]] std::uint64_t end() const { return address + bytes.size(); }
  bool operator==(const Segment&) const = default;
};

/// An ELF section that takes up memory while the firmware runs.
struct Section {
  std::string name;
  std::uint32_t address = 0;
  std::uint32_t size = 0;
  /// Where its bytes are in the image. Unset for .bss and the like.
  std::optional<std::uint32_t> stored_at;
  bool writable = false;
  bool executable = false;

  [[nodiscard]] std::uint64_t end() const {
    return std::uint64_t{address} + size;
  }
};

/// What an ELF file's build attributes say that its code needs. Each
/// architecture runs nearly all code for those before it.
enum class Architecture {
  kV6M,
  kV7M,
  kV7EM,
  kV7EMWithFpv5,
  kV8MBaseline,
  kV8M,
  kV81M
};

/// What a programmer would write to the chip, and what is known about it.
struct Image {
  /// Sorted, not empty, and neither overlapping nor touching.
  std::vector<Segment> segments;
  SymbolTable symbols;

  /// The ELF files that it came from, as absolute paths.
  std::vector<support::Path> elf_files;
  std::vector<Section> sections;
  std::optional<Architecture> architecture;
  /// The start address that the file states, without the Thumb bit.
  std::optional<std::uint32_t> entry;

  /// From `address` to the end of its segment. Empty outside the image.
  [[nodiscard]] proxy::ByteView bytes_from(std::uint32_t address) const;
  [[nodiscard]] bool contains(std::uint32_t address) const;
  [[nodiscard]] std::optional<std::uint32_t> word_at(
      std::uint32_t address) const;

  /// Of the bytes and their addresses alone, so the same in every format.
  [[nodiscard]] std::uint64_t digest() const;
};

}  // namespace ringside::image

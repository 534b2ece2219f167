#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/kinds/firmware/image/image.h"

namespace ringside::firmware {

/// Below this, an address in RAM cannot be told from a count.
inline constexpr std::uint32_t kLowestData = 0x10'0000;

/// The variables that the image's symbols give a size, and the linker's labels
/// among them.
class Globals {
 public:
  struct Global {
    std::string name;
    std::uint32_t start = 0;
    std::uint32_t size = 0;
    /// The image holds its address, so it has no need of a neighbour's anchor.
    bool addressed = false;

    [[nodiscard]] bool holds(std::uint32_t address,
                             std::uint32_t bytes = 1) const {
      return address - start < size && bytes <= size - (address - start);
    }
  };

  explicit Globals(const image::Image& image);

  /// Null if there is none.
  [[nodiscard]] const Global* at(std::uint32_t address) const;
  [[nodiscard]] const Global& operator[](std::uint32_t number) const {
    return globals_[number];
  }
  [[nodiscard]] std::uint32_t number_of(const Global& global) const {
    return &global - globals_.data();
  }
  [[nodiscard]] bool in_section(std::uint32_t address) const;

  /// Whether a pointer with this value may be a label of the linker's, from
  /// which code goes through many variables: all of .bss, or a table that the
  /// linker has gathered.
  [[nodiscard]] bool may_be_label(std::uint32_t value) const;
  /// The same for a constant of `code`, which holds its literals too. The
  /// first variable of .data or .bss shares its address with a label, but code
  /// that means the label also needs the section's end or size.
  [[nodiscard]] bool is_label_in(std::uint32_t value,
                                 proxy::ByteView code) const;

 private:
  void add_variables();
  void mark_addressed();
  [[nodiscard]] bool has_label(std::uint32_t from, std::uint32_t to) const;

  const image::Image& image_;
  /// Sorted, and with no overlap.
  std::vector<Global> globals_;
  /// Sorted. Each section has one at both ends.
  std::vector<std::uint32_t> labels_;
  /// Of the sections that hold unrelated variables.
  std::vector<std::uint32_t> plain_starts_;
};

}  // namespace ringside::firmware

#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "harness/kinds/firmware/config/config.h"

namespace ringside::firmware_config {

/// Chips that are laid out alike. A new family is a row in family_table.cc.
struct Family {
  /// Memory or registers that these chips have, and that others may lack.
  struct Area {
    enum class Use {
      kRam,
      kCodeRam,  ///< Firmware for these chips commonly runs code from it.
      kFlash,    ///< Also factory and option pages.
      kRom,
      kRegisters,
    };
    static constexpr std::uint32_t kAlways = 0;

    std::string_view name;
    Use use;
    Range range;
    /// Each piece of this size is mapped if the code refers to it.
    std::uint32_t granule = kAlways;
  };

  enum class Code { kAny, kBaseline, kMainline };

  std::string_view name;   ///< In target files.
  std::string_view chips;  ///< For people.

  // An image is this family's if it lies in one of `flash`, has its stack in
  // one of `stack`, has such code, and refers to `least_marks` of `marks`.
  std::vector<Range> flash;
  std::vector<Range> stack;
  Code code = Code::kAny;
  std::vector<Range> marks;
  std::size_t least_marks = 2;
  /// The others are too common to tell without it.
  bool needs_first_mark = false;

  /// Set where code for a lesser core would be taken for another chip's.
  std::optional<Core> core;
  /// Of those with an ARMv7-M or a mainline core. The others all have two.
  std::uint32_t priority_bits = 0;
  std::uint32_t mpu_regions = 0;
  std::vector<Area> areas;
  Chip chip;
};

std::span<const Family> families();

/// Null if there is none of that name.
const Family* family_named(std::string_view name);

struct Recognition {
  const Family* family = nullptr;
  /// An address for each of its marks that the image has.
  std::vector<std::uint32_t> marks;
};

/// The family with the most marks among `mentioned`. Needs the `core`,
/// `vector_table` and `initial_sp` of `config`.
Recognition recognise_family(const Config& config,
                             const std::set<std::uint32_t>& mentioned);

/// Whether it is an ARMv6-M or an ARMv8-M baseline core.
constexpr bool is_baseline(Core core) {
  return core == Core::kM0 || core == Core::kM0Plus || core == Core::kM23;
}

}  // namespace ringside::firmware_config

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "harness/kinds/firmware/config/load.h"

namespace ringside::firmware_config {

inline constexpr std::string_view kWhyLoadAddress =
    "A raw binary has no address. At this one, its pointers meet its "
    "functions.";

/// What a target file decides for itself. The rest is inferred.
struct Choices {
  std::optional<Core> core;
  /// Null for none. Unset: recognised, if regions are inferred.
  std::optional<const Family*> family;
  std::optional<bool> semihosting;
  std::optional<std::uint32_t> vector_table;
  std::optional<std::uint32_t> entry;
  std::optional<std::uint32_t> initial_sp;
  bool infer_stack_limit = true;
  /// Around any regions that the Config has already.
  bool infer_regions = true;
  std::vector<Range> svd_peripherals;
};

/// Settles how the image starts, its family, its core, its regions and its
/// stack limit. It keeps any priority bits and MPU regions that the Config has.
/// Throws UserError if it cannot start, or does not fit the regions.
void infer_machine(Firmware& firmware, const Choices& choices);

/// Makes crashes of well-known failure functions that have no hook yet.
void add_default_failures(Firmware& firmware);

}  // namespace ringside::firmware_config

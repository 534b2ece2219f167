#pragma once

#include <cstdint>
#include <set>

#include "harness/kinds/firmware/config/config.h"
#include "harness/kinds/firmware/image/image.h"
#include "harness/kinds/firmware/image/thumb_scan.h"

namespace ringside::firmware_config {

/// What the inferences are drawn from, besides ELF sections and symbols.
struct Evidence {
  image::CodeFacts code;
  /// Addresses that hold code at run time. Any RAM among them is executable.
  std::set<std::uint32_t> executed;

  /// The addresses that the code accesses.
  [[nodiscard]] std::set<std::uint32_t> accessed() const;
  /// Those, and all that it holds as constants.
  [[nodiscard]] std::set<std::uint32_t> mentioned() const;
};

/// Needs the `vector_table` and `entry` of `config`.
Evidence gather_evidence(const image::Image& image, const Config& config);

}  // namespace ringside::firmware_config

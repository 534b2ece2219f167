#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/kinds/firmware/config/config.h"

namespace ringside::firmware_config {

inline constexpr std::uint64_t kKiB = 1 << 10;
inline constexpr std::uint64_t kMiB = 1 << 20;
inline constexpr std::uint64_t kAddressSpace = std::uint64_t{1} << 32;

inline constexpr std::size_t kMaxRegions = 256;
/// Of flash and RAM together, which take the host's memory.
inline constexpr std::uint64_t kMaxMemory = 512 * kMiB;

/// NVIC, SysTick and the rest of what the CPU supplies itself.
inline constexpr Range kSystemControlSpace{0xe000e000, 4 * kKiB};

constexpr std::uint64_t end_of(const Range& range) {
  return range.start + range.size;
}

constexpr bool overlap(const Range& a, const Range& b) {
  return a.start < end_of(b) && b.start < end_of(a);
}

/// The least range that holds `range` and starts and ends on `granule`.
constexpr Range rounded_out(const Range& range, std::uint64_t granule) {
  const auto start =
      static_cast<std::uint32_t>(range.start / granule * granule);
  return {start, (end_of(range) + granule - 1) / granule * granule - start};
}

constexpr bool is_memory(const Region& region) {
  return region.kind == Region::Kind::kFlash ||
         region.kind == Region::Kind::kRam || region.kind == Region::Kind::kRom;
}

/// "0x20000000..0x2000ffff".
std::string range_text(const Range& range);

/// Null if `address` is unmapped.
const Region* region_at(std::span<const Region> regions, std::uint32_t address);

/// Why `regions[index]` cannot be part of a Config, if it cannot. An overlap is
/// blamed on the later region.
std::optional<std::string> region_problem(std::span<const Region> regions,
                                          std::size_t index);

/// Adds the parts of `region` that neither `regions` nor the CPU covers, and
/// returns where they start. `region` must not be an alias.
std::vector<std::uint32_t> add_where_free(std::vector<Region>& regions,
                                          const Region& region);

/// Sorted, with those that lie within `gap` of each other joined.
std::vector<Range> joined(std::vector<Range> ranges, std::uint64_t gap);

}  // namespace ringside::firmware_config

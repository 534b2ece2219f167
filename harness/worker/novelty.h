#pragma once

#include <cstdint>
#include <span>

#include "proxy/bytes.h"

namespace ringside::worker {

/// AFL++'s class of a hit count, as one bit: 1, 2, 3, 4 to 7, 8 to 15, 16 to
/// 31, 32 to 127, or more. 0 for none.
constexpr std::uint8_t class_of(std::uint8_t hits) {
  std::uint8_t bit = hits;
  bit = hits == 3 ? 4 : bit;
  bit = hits >= 4 ? 8 : bit;
  bit = hits >= 8 ? 16 : bit;
  bit = hits >= 16 ? 32 : bit;
  bit = hits >= 32 ? 64 : bit;
  return hits >= 128 ? 128 : bit;
}

/// Tells which runs afl-fuzz would save, by its rules, if it had seen only
/// those that this has. The size of a map is a multiple of 64.
class Novelty {
 public:
  explicit Novelty(std::size_t map_size)
      : classes_(map_size), in_failures_(map_size) {}

  /// Notes a run that did not fail. True if an edge has a new class.
  bool add(proxy::ByteView map);
  /// True if it has an edge that no failure had, or lacks one that all had.
  bool add_failure(proxy::ByteView map);
  /// How many the runs that did not fail have had.
  [[nodiscard]] std::size_t edges() const;

 private:
  proxy::Bytes classes_;
  proxy::Bytes in_failures_;
};

}  // namespace ringside::worker

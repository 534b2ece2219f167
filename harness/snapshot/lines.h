#pragma once

// Comparing and copying pages, by their cache lines.

#include <bit>
#include <cstddef>
#include <cstdint>

#include "harness/snapshot/tracker.h"

namespace ringside::snapshot {

/// A bit for each line of a page.
using Lines = std::uint64_t;
using Word [[gnu::may_alias]] = std::uint64_t;

inline constexpr std::size_t kLineSize = 64;
inline constexpr std::size_t kWordsALine = kLineSize / sizeof(Word);
alignas(kLineSize) inline constexpr std::uint8_t kZeros[kPageSize] = {};

struct SavedPage {
  const std::uint8_t* bytes;
  /// The other lines are zeros, and need not be read.
  Lines filled;
};

/// Calls `visit` with the index of each word in the lines.
void for_each_word(Lines lines, auto visit) {
  for (; lines != 0; lines &= lines - 1) {
    for (std::size_t i = 0; i < kWordsALine; ++i) {
      visit(std::countr_zero(lines) * kWordsALine + i);
    }
  }
}

/// Not memcpy, which AddressSanitizer intercepts: these pages include redzones,
/// and its own shadow.
void copy_bytes(void* to, const void* from, std::size_t size);

Lines changed_lines(const std::uint8_t* a, const std::uint8_t* b);

/// After a long run the pages have left the caches, and the processor does not
/// fetch ahead across pages. So this also fetches the one that comes `next`.
void put_back(std::uint8_t* page, SavedPage saved, const std::uint8_t* next);

}  // namespace ringside::snapshot

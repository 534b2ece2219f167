#include "harness/snapshot/lines.h"

namespace ringside::snapshot {
namespace {

using Line [[gnu::vector_size(kLineSize), gnu::may_alias]] = Word;

/// The time goes into moving lines between caches, and over half of a device's
/// saved lines are zeros. Comparing first, to write less, was slower.
[[gnu::target_clones("avx2", "default")]] void copy_lines(
    std::uint8_t* page, SavedPage saved, const std::uint8_t* next) {
#pragma unroll 4
  for (std::size_t i = 0; i < kPageSize; i += kLineSize, saved.filled >>= 1) {
    __builtin_prefetch(next + i);
    const std::uint8_t* from = __builtin_unpredictable(saved.filled & 1) != 0
                                   ? saved.bytes + i
                                   : kZeros;
    *reinterpret_cast<Line*>(page + i) = *reinterpret_cast<const Line*>(from);
  }
}

[[gnu::target_clones("avx2", "default")]] Lines compare_lines(const Word* a,
                                                              const Word* b) {
  Lines lines = 0;
  for (std::size_t line = 0; line < kPageSize / kLineSize; ++line) {
    Word difference = 0;
    for (std::size_t i = 0; i < kWordsALine; ++i) {
      difference |= *a++ ^ *b++;
    }
    lines |= Lines{difference != 0} << line;
  }
  return lines;
}

}  // namespace

void copy_bytes(void* to, const void* from, std::size_t size) {
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

Lines changed_lines(const std::uint8_t* a, const std::uint8_t* b) {
  return compare_lines(reinterpret_cast<const Word*>(a),
                       reinterpret_cast<const Word*>(b));
}

void put_back(std::uint8_t* page, SavedPage saved, const std::uint8_t* next) {
  copy_lines(page, saved, next);
}

}  // namespace ringside::snapshot

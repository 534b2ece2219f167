#include "harness/hosted/runtime/lines.h"

#include "harness/hosted/runtime/processor.h"

namespace ringside::hosted::runtime {
namespace {

constexpr unsigned kLine = 64;
constexpr unsigned kLines = kPage / kLine;
/// Lines that are tested, and mended, together.
constexpr unsigned kRun = 8;

using Vector = Word __attribute__((vector_size(32)));
constexpr unsigned kVectorsALine = kLine / sizeof(Vector);

constexpr Vector kBlankLine[kVectorsALine] = {};

[[gnu::always_inline]] inline bool mend_with_any(Page& page, const Page& wanted,
                                                 Lines filled,
                                                 const Page& next) {
  bool differed = false;
  for (unsigned run = 0; run < kLines; run += kRun, filled >>= kRun) {
    auto* const now = reinterpret_cast<Vector*>(&page) + run * kVectorsALine;
    const auto* const then =
        reinterpret_cast<const Vector*>(&wanted) + run * kVectorsALine;
    Vector difference{};
#pragma unroll
    for (unsigned line = 0; line < kRun; ++line) {
      __builtin_prefetch(at<void>(word_of(&next) + (run + line) * kLine));
      const Vector* const from =
          __builtin_unpredictable(filled >> line & 1) != 0
              ? then + line * kVectorsALine
              : kBlankLine;
      for (unsigned i = 0; i < kVectorsALine; ++i) {
        difference |= now[line * kVectorsALine + i] ^ from[i];
      }
    }
    if (__builtin_reduce_or(difference) != 0) {
      differed = true;
#pragma unroll
      for (unsigned i = 0; i < kRun * kVectorsALine; ++i) {
        now[i] = then[i];
      }
    }
  }
  return differed;
}

[[gnu::target("avx2")]] bool mend_with_avx2(Page& page, const Page& wanted,
                                            Lines filled, const Page& next) {
  return mend_with_any(page, wanted, filled, next);
}

}  // namespace

[[gnu::target("sse2")]] Lines filled_lines(const Page& page) {
  Lines filled = 0;
  const Word* word = page.words;
  for (unsigned line = 0; line < kLines; ++line) {
    Word any = 0;
    for (unsigned i = 0; i < kLine / sizeof(Word); ++i) {
      any |= *word++;
    }
    filled |= Lines{any != 0} << line;
  }
  return filled;
}

[[gnu::target("sse2")]] bool mend(Page& page, const Page& wanted, Lines filled,
                                  const Page& next) {
  return has_avx2() ? mend_with_avx2(page, wanted, filled, next)
                    : mend_with_any(page, wanted, filled, next);
}

}  // namespace ringside::hosted::runtime

#pragma once

// Comparing pages by their cache lines. These use the vector registers, so no
// thread's may be loaded.

#include "harness/hosted/runtime/kernel.h"

namespace ringside::hosted::runtime {

struct alignas(kPage) Page {
  Word words[kPage / sizeof(Word)];
};

/// A bit for each line of a page.
using Lines = Word;

/// Those that are not all zeros.
Lines filled_lines(const Page& page);

/// Makes `page` equal to `wanted`, of which it reads only the `filled` lines,
/// and meanwhile fetches `next`. Gives whether they differed.
bool mend(Page& page, const Page& wanted, Lines filled, const Page& next);

}  // namespace ringside::hosted::runtime

#pragma once

#include <cstdint>

#include "harness/kinds/firmware/checks/flow.h"

// Pointers that stores have written over as if they were plain bytes. This
// needs no symbols, and sees overflows that stay inside one structure. It is
// only evidence, since memory is also reused for other things.

namespace ringside::firmware {

/// Before the store takes place. `stray` if it is known to have gone astray.
void note_overwrite(const Core& core, const Program& program,
                    const Access& access, const Culprit& by, bool stray,
                    Shadow::Word& word);

/// Whether `value`, as loaded from the word, is a pointer that was damaged and
/// not replaced by a copy of another.
bool is_damaged(const Core& core, const Program& program,
                const Shadow::Word& word, std::uint32_t value);

/// Whether a pop finds another value than its register was saved with.
bool is_smashed(const Access& access, const Shadow::Word& word);

}  // namespace ringside::firmware

#pragma once

#include "harness/kinds/firmware/config/load.h"

// Other fuzzers load a raw binary. The ELF file that it was made from has the
// names and lines. Such a file is used only if all its bytes are among those
// loaded. It then joins Sources::images, and so travels with the target, while
// the image's bytes and digest stay as they were.

namespace ringside::firmware_config {

/// For a file that the config names. If it does not match, that is said, and
/// its symbols alone are taken. Throws UserError if it is no ELF image.
void add_named_elf(Firmware& firmware, const support::Path& elf);

/// Looks beside each binary and in `folder`. Call it once the Config is
/// complete, so that no input's meaning depends on whether a file lies there.
void add_elf_beside(Firmware& firmware, const support::Path& folder);

}  // namespace ringside::firmware_config

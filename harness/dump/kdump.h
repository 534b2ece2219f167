#pragma once

#include <memory>

#include "harness/dump/file_memory.h"

namespace ringside::dump {

bool is_kdump(const File& file);

/// Takes the kdump-compressed format, also flattened as QEMU writes it.
/// `is_cut` is set if the file is seen to end early. Throws UserError.
std::unique_ptr<Memory> open_kdump(std::shared_ptr<const File> file,
                                   bool& is_cut);

}  // namespace ringside::dump

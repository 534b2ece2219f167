#pragma once

#include "harness/dump/file_memory.h"
#include "harness/kinds/firmware/dumps/chip_dump.h"

namespace ringside::chip_dump {

/// `ram` is where the image's starts. Throws UserError.
ChipDump read_core(const dump::File& file, std::uint32_t ram);

/// One that reads back the same. gdb's own may be far larger than its memory.
proxy::Bytes write_core(const ChipDump& dump);

}  // namespace ringside::chip_dump

#pragma once

#include <string>

#include "harness/coverage/summary.h"

namespace ringside::coverage {

/// DynamoRIO's drcov, version 2, which plugins of Ghidra and IDA read. Its
/// blocks are offsets from `module.base`, so any below that are left out.
std::string to_drcov(const Module& module);

}  // namespace ringside::coverage

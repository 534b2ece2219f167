#pragma once

#include <map>
#include <string>

#include "harness/coverage/summary.h"

namespace ringside::coverage {

/// Adds a source file to `files` and `lcov`. `lines` says which of them ran.
void add_file(const std::string& name, const std::map<unsigned, bool>& lines,
              Summary& summary);

}  // namespace ringside::coverage

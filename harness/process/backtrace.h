#pragma once

#include <map>
#include <memory>

#include "harness/process/tracee.h"
#include "harness/symbols/symbolizer.h"

namespace ringside::process {

/// Walks the stacks of stopped tasks, and remembers the files that it has read.
class Unwinder {
 public:
  /// `regions` say where files are loaded. Code without a symbol is named by
  /// its file and offset, such as "libz.so.1+0x3f2a".
  target::Backtrace backtrace(pid_t task, const std::vector<Region>& regions);

 private:
  std::map<std::string, std::unique_ptr<symbols::Symbolizer>> symbols_;
};

}  // namespace ringside::process

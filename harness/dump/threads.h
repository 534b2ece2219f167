#pragma once

#include "harness/dump/elf_core.h"
#include "harness/target/execution.h"

namespace ringside::dump {

struct Thread {
  int id = 0;
  /// Otherwise it was in a system call.
  bool running = false;
  /// The innermost that is the program's own, and not its runtime's.
  std::string function;
  target::Backtrace backtrace;
};

/// Of a process's core file, the running ones first. Functions have names if
/// the program and its libraries are here, where the process had them.
std::vector<Thread> threads_in(const File& file, const ElfCore& core);

}  // namespace ringside::dump

#pragma once

#include <functional>
#include <map>
#include <memory>

#include "harness/native/stack.h"

struct Dwfl;

namespace ringside::native {

/// Innermost first, from a session of libdw's that is attached to the thread.
std::vector<Address> addresses_on_stack(Dwfl* session, pid_t thread);

/// Walks the stacks of stopped threads, and remembers the files that it reads.
class Unwinder {
 public:
  /// `regions` say where files are loaded. After a watch on writes, a thread is
  /// `past` the instruction that matters.
  Stack unwind(pid_t thread, const std::vector<Region>& regions,
               bool past = false);

  Binary& binary(const std::string& path);

 private:
  std::map<std::string, std::unique_ptr<Binary>> binaries_;
};

/// The stack of a stopped thread, from whoever knows its regions.
using Unwind = std::function<Stack(pid_t)>;

}  // namespace ringside::native

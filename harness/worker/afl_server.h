#pragma once

#include <optional>
#include <string>

#include "harness/target/blueprint.h"

namespace ringside::worker {

struct ServeOptions {
  std::string model;
  /// Where the tool puts each input, if not in shared memory. Empty for stdin.
  support::Path input_file;
  /// A file to keep Counters in. Set by `fuzz`.
  support::Path counters_file;
  /// The bytes that the prefix tree may hold. 0 for no tree.
  std::size_t prefix_budget = 0;
  /// afl-fuzz is stopped after so many. It counts only round trips itself.
  std::optional<std::uint64_t> executions;
};

/// Acts as the target program of afl-fuzz, afl-showmap, afl-cmin or afl-tmin. A
/// crash shows as SIGABRT and a hang as SIGXCPU. Returns the exit code.
int serve(const target::Blueprint& blueprint, const ServeOptions& options);

}  // namespace ringside::worker

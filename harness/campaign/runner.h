#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/campaign/folder.h"

namespace ringside::campaign {

inline constexpr const char* kLocalRunner = "local";

/// What one runner of a campaign last said of itself.
struct Runner {
  std::string name;
  /// Not stored: a runner that is killed cannot say so.
  bool running = false;
  std::string host;
  unsigned jobs = 0;
  double rate = 0;
  std::uint64_t edges = 0;
  std::optional<double> stability;

  /// Over all its runs.
  std::uint64_t runs = 0;
  std::uint64_t restarts = 0;
  std::uint64_t executions = 0;
  double seconds = 0;

  /// The submission that a task last ran in, and what it has spent of that
  /// one's limits.
  std::string batch;
  std::uint64_t batch_executions = 0;
  double batch_seconds = 0;
};

/// One that has not run yet has only its name.
Runner read_runner(const Folder& folder, const std::string& name);
/// Those that have run, in the order of their numbers.
std::vector<Runner> read_runners(const Folder& folder);
void save(const Folder& folder, const Runner& runner);

/// As one runner. Its rate and jobs are of those that run, if any does.
Runner add_up(const std::vector<Runner>& runners);

}  // namespace ringside::campaign

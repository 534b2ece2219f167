#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/findings/finding.h"

namespace ringside::campaign {

struct Settings {
  support::Path folder;
  /// Unset: the target's own start inputs.
  std::optional<std::vector<target::Input>> seeds;
  std::optional<std::chrono::seconds> time;
  /// For each job; afl-fuzz may overshoot it a little.
  std::optional<std::uint64_t> executions;
  std::optional<std::uint64_t> seed;
  unsigned jobs = 1;
  bool until_finding = false;
  /// Pass the corpus through the sanitized build, if that has been built.
  bool sanitize_corpus = true;
  /// The bytes that each job's prefix tree may hold. 0 for no tree.
  std::size_t prefix_budget = 0;
};

/// How a campaign stands. Executions and times are this run's alone.
struct Status {
  double seconds = 0;
  std::uint64_t executions = 0;
  /// Executions that did useful work, and that crashed or hung.
  std::uint64_t did_work = 0;
  std::uint64_t failed = 0;
  std::uint64_t edges = 0;
  std::uint64_t corpus = 0;
  /// AFL++'s, from 0 to 100, of the least stable job.
  std::optional<double> stability;
  /// In the process that hosts the first job's target.
  std::uint64_t resident_bytes = 0;
  /// Where the time went, in nanoseconds. Waiting is AFL++'s.
  std::uint64_t waiting = 0;
  std::uint64_t restoring = 0;
  std::uint64_t running = 0;
  /// What resuming from prefixes spared, in nanoseconds.
  std::uint64_t saved = 0;
  std::uint64_t checkpoints = 0;
  std::uint64_t evictions = 0;
  /// The most that any job's prefix tree has held.
  std::uint64_t checkpoint_bytes = 0;
  /// The first job's target::Target::note.
  std::string note;
  std::vector<findings::Finding> findings;

  /// Of the time that the target would have needed with no prefix tree.
  [[nodiscard]] double saved_share() const {
    return saved != 0
               ? static_cast<double>(saved) / (saved + restoring + running)
               : 0;
  }
  [[nodiscard]] double rate() const {
    return seconds > 0 ? executions / seconds : 0;
  }
};

/// Starts or resumes a campaign, and returns when its limits or an interrupt
/// end it. `progress` is called each second.
Status run(const target::Blueprint& given, const Settings& settings,
           const std::function<void(const Status&)>& progress);

}  // namespace ringside::campaign

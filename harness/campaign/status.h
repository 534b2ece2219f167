#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/findings/finding.h"

namespace ringside::campaign {

/// How a campaign stands. Executions and times are this run's alone.
struct Status {
  double seconds = 0;
  std::uint64_t executions = 0;
  /// Those of them in which the sanitized build stood in for the fast one.
  std::uint64_t sanitized = 0;
  /// Those of new inputs. The others went to loading the corpus.
  std::uint64_t fuzzed = 0;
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
  /// How often a job has died and been started again, and why it last was.
  std::uint64_t restarts = 0;
  std::string last_restart;
  /// What triage took while the jobs ran.
  double triage_seconds = 0;
  std::vector<findings::Finding> findings;
  /// Inputs that failed, and are still to be confirmed.
  std::size_t unconfirmed = 0;
  /// Why this run shows nothing of the target, if it did not get to fuzz.
  std::string shortfall;

  [[nodiscard]] bool has_failures(bool with_doubted) const {
    return count(findings, with_doubted) != 0 || unconfirmed != 0;
  }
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

}  // namespace ringside::campaign

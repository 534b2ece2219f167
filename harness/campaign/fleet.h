#pragma once

#include <chrono>
#include <list>

#include "harness/campaign/afl_job.h"
#include "harness/campaign/harvest.h"
#include "harness/campaign/scratch.h"
#include "harness/campaign/settings.h"
#include "harness/campaign/status.h"

namespace ringside::campaign {

/// A runner's afl-fuzz jobs. It stores what they find, passes inputs to them,
/// and restarts those that die.
class Fleet {
 public:
  /// `left_out` names the corpus entries that are known to fail.
  Fleet(const Folder& folder, const target::Blueprint& blueprint,
        const Settings& settings, const std::set<std::string>& left_out,
        Store& store, const Scratch& scratch);

  /// To be called often. False once every job has made its executions. Throws
  /// HarnessError if one never gets going.
  bool tend();
  /// A later `tend` starts the jobs again.
  void stop();

  /// The last job goes on with the sanitized build of the target, or for null
  /// with the fast one.
  void use_sanitized(const target::Blueprint* sanitized);

  /// Every job tries this entry of the corpus when it next synchronises.
  void offer(const support::Path& entry);

  /// What the jobs count.
  [[nodiscard]] Status observe() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Slot {
    AflJob::Settings settings;
    std::optional<AflJob> job;
    std::optional<Harvest> harvest;
    Clock::time_point started;
    unsigned false_starts = 0;
    /// How many of the job's failed seeds the store has been given.
    std::uint64_t failed_seeds = 0;
    bool finished = false;
    /// Null for the usual build.
    const target::Blueprint* sanitized = nullptr;

    /// Adds what its job has counted.
    void add_to(Status& status) const;
  };

  void start(Slot& slot);
  void collect_failed_seeds(Slot& slot);
  /// Keeps what a job that has ended found and counted, and sets up its next
  /// start.
  void retire(Slot& slot);
  void look_into_end(Slot& slot);

  const Folder& folder_;
  const target::Blueprint& blueprint_;
  Store& store_;
  const Scratch& scratch_;
  support::Path afl_;
  std::uint64_t offered_ = 0;
  /// As when every input of the corpus makes the sanitizers report.
  bool sanitized_fails_ = false;
  /// Of the jobs that have ended.
  Status past_;
  std::list<Slot> slots_;
};

}  // namespace ringside::campaign

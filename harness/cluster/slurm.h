#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/campaign/settings.h"

// A campaign as a Slurm job array. Its tasks meet only in the campaign's
// folder.

namespace ringside::cluster {

struct Submission {
  unsigned tasks = 1;
  /// What each task runs, with the job's own environment and working folder.
  std::vector<std::string> command;
  unsigned cores = 1;
  std::optional<std::chrono::seconds> time;
  /// Each is read as sbatch reads a #SBATCH line, and overrides the above.
  std::vector<std::string> options;
};

/// A task that Slurm has not finished with.
struct QueuedTask {
  std::string index;
  std::string state;
  std::string reason;
};

/// Throws unless sbatch is there, and the options can go into a script.
void check(const Submission& submission);

/// Returns the job's id. The caller has claimed the folder.
std::string submit(const support::Path& folder, const Submission& submission);

/// The id of the campaign's last job array, if it has had one.
std::optional<std::string> last_job(const support::Path& folder);
/// Of that job. Nothing if Slurm does not answer.
std::optional<std::vector<QueuedTask>> queued_tasks(
    const support::Path& folder);
/// Throws UserError if `folder` is a campaign with tasks that may yet run.
void refuse_if_queued(const support::Path& folder);

/// The task that Slurm has started this process as.
campaign::Task this_task();

}  // namespace ringside::cluster

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/campaign/settings.h"
#include "harness/campaign/status.h"
#include "harness/findings/triage.h"

// A campaign as a test of a change: it fails only on what was not known.

namespace ringside::campaign {

struct CiRun {
  struct Known {
    std::string title;
    findings::Triage::Fate::State state;
  };

  std::string target;
  support::Path folder;
  std::vector<Known> known;
  std::size_t replayed = 0;
  double replay_seconds = 0;
  /// The new findings: of the inputs that were replayed, and of the search.
  std::vector<findings::Finding> from_replay;
  std::vector<findings::Finding> from_fuzzing;
  /// These fail nothing.
  std::vector<findings::Finding> doubted;
  Status status;

  /// Not if something new has failed, or may have, or if an old failure may
  /// still be there unseen.
  [[nodiscard]] bool passed() const;
};

/// Replays the known findings and the corpus, and fuzzes. Each of `known` is a
/// campaign, a folder of findings or a finding. Throws HarnessError if it would
/// pass without having fuzzed.
CiRun run_ci(const target::Blueprint& blueprint, Settings settings,
             const std::vector<support::Path>& known,
             const std::function<void(const Status&)>& progress);

/// For the runs of targets that share code: a finding is new only once, and
/// only if no target knew it.
void count_shared_findings_once(std::span<CiRun> runs);

/// As JUnit XML: a new finding fails, and a known one is skipped until it is
/// fixed.
std::string to_junit(std::span<const CiRun> runs);
/// Whether the file is such a report.
bool is_junit(const support::Path& file);

}  // namespace ringside::campaign

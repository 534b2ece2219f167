#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/campaign/settings.h"
#include "harness/campaign/status.h"

// A campaign as a test of a change: it fails only on what was not known.

namespace ringside::campaign {

struct Trial {
  struct Known {
    std::string title;
    bool still_fails = false;
  };

  std::string target;
  std::vector<Known> known;
  std::size_t replayed = 0;
  double replay_seconds = 0;
  /// The new findings: of the inputs that were replayed, and of the search.
  std::vector<findings::Finding> from_replay;
  std::vector<findings::Finding> from_fuzzing;
  Status status;
};

/// Those of a campaign, of a folder of findings, or one finding. Throws
/// UserError if `path` is no folder.
std::vector<findings::Finding> findings_at(const support::Path& path);

/// Replays the corpus and the known findings, and fuzzes. The campaign's own
/// findings are known too.
Trial run_trial(const target::Blueprint& blueprint, Settings settings,
                std::vector<findings::Finding> known,
                const std::function<void(const Status&)>& progress);

/// As JUnit XML: a new finding fails, and a known one is skipped until it is
/// fixed.
std::string to_junit(const Trial& trial);

}  // namespace ringside::campaign

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/target/blueprint.h"

namespace ringside::campaign {

/// One of the runners that share a campaign on a cluster.
struct Task {
  unsigned index = 0;
  unsigned count = 1;
  /// Names the submission. A task that is started again within it goes on with
  /// what is left of its limits.
  std::string batch;
  /// The findings that there were at the submission.
  std::size_t known_findings = 0;
  /// How often it has run before. The campaign fills this in.
  std::uint64_t runs = 0;
};

struct Settings {
  support::Path folder;
  /// Unset: the target's own start inputs.
  std::optional<std::vector<target::Input>> seeds;
  /// The seeds may be from another build of the target, whose model this one
  /// refuses.
  bool seeds_may_be_older = false;
  std::optional<std::chrono::seconds> time;
  /// For each job; afl-fuzz may overshoot it a little. With 1, only the
  /// corpus is run and triage finished.
  std::optional<std::uint64_t> executions;
  std::optional<std::uint64_t> seed;
  unsigned jobs = 1;
  bool until_finding = false;
  /// Doubted findings count as the others do.
  bool with_doubted = false;
  /// Failures are confirmed at once, whatever that takes from fuzzing.
  bool urgent = false;
  /// Use the sanitized build beside the fast one, if it has been built.
  bool sanitize_corpus = true;
  /// The bytes that each job's prefix tree may hold. 0 for no tree.
  std::size_t prefix_budget = 0;
  std::optional<Task> task;
};

}  // namespace ringside::campaign

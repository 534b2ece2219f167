#pragma once

#include <vector>

#include "harness/target/blueprint.h"

namespace ringside::campaign {

struct Merged {
  struct Failure {
    support::Path file;
    target::Verdict verdict;
  };

  /// The files that were read, and the different inputs among them.
  std::size_t read = 0;
  std::size_t distinct = 0;
  /// Were made with another model than the campaign that they went into.
  std::size_t adopted = 0;
  /// The size of the result.
  std::size_t corpus = 0;
  std::size_t edges = 0;
  /// These stay out of the corpus. A campaign keeps them as suspects.
  std::vector<Failure> failures;
};

/// Runs the inputs at `sources`, and adds them to `into`: a campaign for the
/// same target, or a plain folder. With `minimize` it keeps only enough to
/// reach all that they reach. A campaign's own corpus is then thinned too, and
/// a plain folder has to be empty.
Merged merge(const target::Blueprint& blueprint,
             const std::vector<support::Path>& sources,
             const support::Path& into, bool minimize);

}  // namespace ringside::campaign

#pragma once

#include <vector>

#include "harness/campaign/store.h"
#include "harness/findings/triage.h"

namespace ringside::campaign {

/// The inputs that afl-fuzz can start from, in the campaign's model. It cannot
/// use a seed that fails, so that becomes a finding at once.
std::vector<proxy::Bytes> sound_seeds(const Folder& folder,
                                      const std::vector<target::Input>& seeds,
                                      findings::Triage& triage);

/// Gives a new campaign its corpus, all at once or not at all. `chosen` says
/// that the seeds are the user's.
void plant(const Folder& folder, const target::Blueprint& blueprint,
           std::vector<proxy::Bytes> seeds, bool chosen);

}  // namespace ringside::campaign

#pragma once

#include "harness/campaign/folder.h"
#include "harness/coverage/summary.h"
#include "harness/report/page.h"

// Looking at a campaign, whether or not it is still running.

namespace ringside::campaign {

enum class Counted { kCorpus, kCorpusAndFindings };

/// Runs the inputs again, counting what they reach. Throws UserError for a
/// backend that Ringside does not start, since that would write to its disk.
/// `trust` is --trust.
coverage::Summary measure_coverage(const Folder& folder, bool trust,
                                   Counted counted);

/// For such a backend, the page has no coverage.
report::Page make_page(const Folder& folder, bool trust);

}  // namespace ringside::campaign

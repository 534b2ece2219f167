#pragma once

#include "harness/campaign/folder.h"
#include "harness/coverage/summary.h"
#include "harness/findings/finding.h"
#include "harness/report/page.h"

// Looking at a campaign, whether or not it is still running.

namespace ringside::campaign {

enum class Counted { kCorpus, kCorpusAndFindings };

/// Runs the inputs again, counting what they reach. Throws UserError for a
/// backend that Ringside does not start, since that would write to its disk.
/// `trust` is --trust.
coverage::Summary measure_coverage(const Folder& folder, bool trust,
                                   Counted counted);

/// `from` leads from the page to the campaign's folder.
report::Finding for_page(const findings::Finding& finding, const Folder& folder,
                         const support::Path& from);

/// For such a backend, the page has no coverage.
report::Page make_page(const Folder& folder, bool trust);

}  // namespace ringside::campaign

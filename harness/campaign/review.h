#pragma once

#include "harness/campaign/folder.h"
#include "harness/coverage/summary.h"
#include "harness/report/page.h"

// Looking at a campaign, whether or not it is still running.

namespace ringside::campaign {

/// Runs the corpus again, counting what it reaches.
coverage::Summary measure_coverage(const Folder& folder);

report::Page make_page(const Folder& folder);

}  // namespace ringside::campaign

#pragma once

#include "harness/campaign/rota.h"
#include "harness/findings/finding.h"
#include "harness/report/devices_page.h"

// Looking at all of a rota's campaigns together.

namespace ringside::campaign {

/// One cause, which shared code may give several targets.
struct SharedFinding {
  /// The first target's.
  findings::Finding finding;
  std::vector<std::string> targets;
};

struct RotaReview {
  std::vector<report::DeviceRow> rows;
  std::vector<SharedFinding> findings;
  /// Inputs that failed, and are still to be confirmed.
  std::size_t unconfirmed = 0;
};

/// Runs nothing, so its coverage is as last measured.
RotaReview review(const Rota& rota);

/// Runs the target's corpus again, and stores how many branches it takes.
void measure_branches(const Rota& rota, const std::string& name, bool trust);

report::DevicesPage make_page(const Rota& rota, const RotaReview& reviewed);

}  // namespace ringside::campaign

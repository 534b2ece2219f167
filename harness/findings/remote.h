#pragma once

#include <optional>

#include "harness/target/blueprint.h"

namespace ringside::findings {

/// What a fuzzer saw when an input failed, which a second run may not show.
struct Sighting {
  /// The input, after those that came before it.
  target::Input history;
  target::Execution execution;
};

/// A fuzzer leaves sightings only in a campaign's folder that expects them.
void expect_sightings(const support::Path& campaign);
bool expects_sightings(const support::Path& campaign);

void leave_sighting(const support::Path& campaign, proxy::ByteView input,
                    const Sighting& sighting);
std::optional<Sighting> find_sighting(const support::Path& campaign,
                                      proxy::ByteView input);
void drop_sighting(const support::Path& campaign, proxy::ByteView input);

}  // namespace ringside::findings

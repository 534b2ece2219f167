#pragma once

#include "proxy/pci/values.h"

// Requests work together only if they agree on the number of a queue or a slot,
// and if what one has made lies in RAM. No edge shows either until all of them
// are there. So each is given the same plain values, wherever it allows.

namespace ringside::proxy::pci {

/// For each of the answers' last words, and each of its bytes.
std::size_t count_ways_to_be_plainer(const Steps& steps);

/// Changes one of the answers' last fields: junk to a pointer, or a small
/// number to 1. False if that field is neither.
bool make_plainer(Steps& steps, std::size_t way, const Values& values,
                  Random& random);

}  // namespace ringside::proxy::pci

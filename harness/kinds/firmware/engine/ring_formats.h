#pragma once

#include <optional>

#include "harness/kinds/firmware/config/config.h"

namespace ringside::firmware {

class Core;

/// A controller's rings.
struct RingPair {
  firmware_config::Ring receive;
  /// Only its descriptors' owners and places are known.
  std::optional<firmware_config::Ring> send;
};

/// What the descriptors that the firmware has built at `first`, and has given
/// to the register at `address`, show themselves to be.
std::optional<RingPair> recognise_rings(Core& core, std::uint32_t address,
                                        std::uint32_t first);

}  // namespace ringside::firmware

#pragma once

#include <vector>

#include "harness/kinds/firmware/config/addresses.h"
#include "harness/kinds/firmware/config/config.h"
#include "harness/kinds/firmware/config/foreign/common.h"

// The parts of a Fuzzware config that say how the hardware behaves.

namespace ringside::firmware_config {

/// From interrupt_triggers and nvic.
InterruptRules read_interrupts(const YamlNode& root, const Addresses& names,
                               Unhonoured& unhonoured);

/// From mmio_models.
std::vector<RegisterRule> read_models(const YamlNode& root,
                                      const Addresses& names,
                                      Unhonoured& unhonoured);

}  // namespace ringside::firmware_config

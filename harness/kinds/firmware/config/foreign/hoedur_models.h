#pragma once

#include <vector>

#include "harness/kinds/firmware/config/foreign/common.h"

namespace ringside::firmware_config {

/// From a Hoedur config's mmio_models, and from the files of models beside it:
/// models.yml.zst, models.yml and the folder models.
std::vector<RegisterRule> read_hoedur_models(const YamlNode& root,
                                             Unhonoured& unhonoured);

}  // namespace ringside::firmware_config

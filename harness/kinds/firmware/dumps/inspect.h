#pragma once

#include "harness/kinds/firmware/config/load.h"
#include "harness/target/capabilities.h"

namespace ringside::chip_dump {

/// For `ringside inspect`. `firmware` has a dump.
target::Inspection inspect(const firmware_config::Firmware& firmware);

}  // namespace ringside::chip_dump

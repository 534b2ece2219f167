#pragma once

#include <string>
#include <vector>

#include "harness/kinds/firmware/image/image.h"

namespace ringside::firmware_config {

/// The few functions that look most like parsers, as `--function` takes them.
/// It goes by DWARF, for a pointer to bytes with a length after it.
std::vector<std::string> likely_parsers(const image::Image& image);

}  // namespace ringside::firmware_config

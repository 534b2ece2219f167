#pragma once

#include <libqemu_firmware.h>

#include <vector>

#include "harness/kinds/firmware/image/image.h"

namespace ringside::firmware {

/// The functions whose edges are counted apart for each call: small ones that
/// look at bytes, and that one parser calls for field after field. To get one
/// of them right a second time would otherwise be nothing new. Sorted.
std::vector<LibqemuHelper> find_helpers(const image::Image& image,
                                        std::uint32_t vector_table);

}  // namespace ringside::firmware

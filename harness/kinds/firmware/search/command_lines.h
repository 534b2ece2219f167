#pragma once

#include <string>
#include <vector>

#include "harness/kinds/firmware/image/image.h"

namespace ringside::firmware {

/// The commands in the image's tables, each after those that lead to it, as in
/// "net iface up". A shell finds them by a search that shows little progress.
std::vector<std::string> command_lines_in(const image::Image& image);

}  // namespace ringside::firmware

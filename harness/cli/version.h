#pragma once

#include <string>

namespace ringside::cli {

/// A line each for Ringside, QEMU and AFL++, with no end to the last.
std::string versions();

}  // namespace ringside::cli

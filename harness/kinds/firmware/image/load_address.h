#pragma once

#include <cstdint>
#include <vector>

#include "proxy/bytes.h"

namespace ringside::image {

struct LoadAddress {
  std::uint32_t address = 0;
  /// Leading bytes that are a header of the file, and are not loaded.
  std::uint32_t header = 0;
};

/// Where a raw binary must lie: as its boot header says, or for its pointers to
/// meet its functions. Where the bytes leave doubt there are several, the best
/// first. Empty if it has neither a header nor a vector table.
std::vector<LoadAddress> guess_load_addresses(proxy::ByteView bytes);

}  // namespace ringside::image

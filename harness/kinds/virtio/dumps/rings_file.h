#pragma once

#include <string_view>

#include "harness/kinds/virtio/dumps/virtqueue.h"

namespace ringside::virtio_dump {

inline constexpr std::size_t kLargestRingsFile = 4 << 20;

/// Reads the monitor's `info virtio-queue-status` or QMP's
/// `x-query-virtio-queue-status`, any number of times and with whatever was
/// pasted along. It does not say which rings are packed. Throws UserError.
std::vector<DumpedDevice> parse_rings(std::string_view text);

}  // namespace ringside::virtio_dump

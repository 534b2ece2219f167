#pragma once

#include "harness/target/capabilities.h"
#include "proxy/virtio/device.h"

namespace ringside::virtio_dump {

/// The pending chains of the dump's devices of virtio's type `type`, as steps
/// for `device`. Throws UserError.
target::DumpReplay replay(const target::DumpFiles& files, unsigned type,
                          const proxy::virtio::Device& device);

}  // namespace ringside::virtio_dump

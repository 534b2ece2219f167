#pragma once

#include "proxy/bytes.h"
#include "proxy/random.h"

namespace ringside::proxy::pci {

/// A well-formed Ethernet frame, mostly for the address of QEMU's first NIC.
Bytes random_frame(Random& random);

}  // namespace ringside::proxy::pci

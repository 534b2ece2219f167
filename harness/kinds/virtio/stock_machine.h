#pragma once

#include "harness/kinds/qtest/export.h"
#include "proxy/virtio/device.h"

namespace ringside::virtio {

/// The device's machine, with the nearest that any QEMU has to our backends.
qtest::StockMachine stock_machine(const proxy::virtio::Device& device);

}  // namespace ringside::virtio

#pragma once

#include "proxy/random.h"
#include "proxy/virtio/device.h"
#include "proxy/virtio/steps.h"

namespace ringside::proxy::virtio {

/// Makes a few random changes. `other` is a stored input to splice from.
void mutate(Steps& steps, ByteView other, const Device& device, Random& random);

}  // namespace ringside::proxy::virtio

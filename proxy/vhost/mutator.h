#pragma once

#include "proxy/random.h"
#include "proxy/vhost/steps.h"

namespace ringside::proxy::vhost {

/// Makes a few random changes. `other` is a stored input to splice from. Only
/// with `control` does the result have messages.
void mutate(Episode& episode, ByteView other, const virtio::Device& device,
            bool control, Random& random);

}  // namespace ringside::proxy::vhost

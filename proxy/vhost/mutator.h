#pragma once

#include "proxy/random.h"
#include "proxy/vhost/steps.h"

namespace ringside::proxy::vhost {

/// Roughly, in units of 5 microseconds of a backend that sleeps between steps.
std::size_t cost_of(const Step& step);

/// Makes a few random changes. `other` is a stored input to splice from. Only
/// with `control` does the result have messages.
void mutate(Episode& episode, ByteView other, const virtio::Device& device,
            bool control, Random& random);

}  // namespace ringside::proxy::vhost

#pragma once

#include "harness/kinds/virtio/dumps/virtqueue.h"

// Finds virtqueues by what they hold, whatever the guest. It takes a ring that
// has been used, has 8 to 1,024 entries, and starts on a page with its parts
// one after another.

namespace ringside::virtio_dump {

/// Adds what has the shape of a ring, for Memory::scan.
void find_ring_shapes(std::uint64_t address, proxy::ByteView bytes,
                      std::size_t own, std::vector<Virtqueue>& found);

/// Whether most of its descriptors lead into RAM.
bool points_at_ram(const Memory& memory, const wire::Ring::Setup& ring);

/// For a ring whose place is known.
bool looks_packed(const Memory& memory, const wire::Ring::Setup& ring);

}  // namespace ringside::virtio_dump

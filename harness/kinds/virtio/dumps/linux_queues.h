#pragma once

#include "harness/kinds/virtio/dumps/virtqueue.h"

// Finds virtqueues by the records that a 64-bit Linux keeps of them. Nothing
// else shows a ring that was never used, which is all zeros, or tells a live
// ring from one that the firmware has left. No symbols are needed: each guess
// at a structure is checked against the pointers that lead back to it.

namespace ringside::virtio_dump {

/// Adds the addresses of what looks like a `struct vring`, for Memory::scan.
void find_vring_records(std::uint64_t address, proxy::ByteView bytes,
                        std::size_t own, std::vector<std::uint64_t>& found);

/// The devices whose lists those records are on.
std::vector<DumpedDevice> linux_devices(
    const Memory& memory, const std::vector<std::uint64_t>& records);

}  // namespace ringside::virtio_dump

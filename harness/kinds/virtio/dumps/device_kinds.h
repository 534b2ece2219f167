#pragma once

#include <string_view>

#include "harness/kinds/virtio/dumps/virtqueue.h"
#include "proxy/virtio/device.h"

namespace ringside::virtio_dump {

/// What one of a device's queues is for.
struct Role {
  unsigned type = 0;
  /// As numbered in a device with the fewest queues.
  unsigned queue = 0;
  /// Which of the queues that have this role it is.
  unsigned copy = 0;

  /// How much of what the device reads is the request's header.
  [[nodiscard]] std::size_t header_size() const;
  /// Its number among so many queues. Nothing if they lack the role.
  [[nodiscard]] std::optional<unsigned> number_among(unsigned queues) const;
};

/// From the queue's number, or else from the first of `chains` that is a
/// request of one type alone. Nothing if neither tells.
std::optional<Role> role_of(const Memory& memory, const DumpedDevice& device,
                            const Virtqueue& queue,
                            const std::vector<PendingChain>& chains);

/// Where a type's requests go, or what it is to fill.
Role usual_role(unsigned type, bool waits_for_data);

/// For such as "virtio-blk", or "virtio-net,queues=2". 0 if it is none.
unsigned type_named(std::string_view name);
/// Such as "virtio-blk".
std::string name_of_type(unsigned type);

/// The start of what the device would read, as far as the dump has it.
proxy::Bytes readable_bytes(const Memory& memory, const PendingChain& chain,
                            std::size_t most);

/// Such as "write: type=1 priority=0 sector=8". Empty if it has no header.
std::string describe_request(const Memory& memory, const Role& role,
                             const PendingChain& chain);

}  // namespace ringside::virtio_dump

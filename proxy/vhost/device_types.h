#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "proxy/virtio/device.h"

namespace ringside::proxy::vhost {

inline constexpr std::string_view kNamePrefix = "vhost-user-";

/// A type of virtio device, as a backend serves it.
struct DeviceType {
  /// Virtio 1.3, 5.
  unsigned id = 0;
  /// What follows kNamePrefix, and "virtio-" in its grammar's name.
  std::string_view name;
  /// The queues that a backend has unless the user says otherwise.
  unsigned queues = 1;
  /// How many rings each queue that GET_QUEUE_NUM counts stands for.
  unsigned rings_a_queue = 1;
  /// QEMU's front end, on the character device "backend". Empty if it has
  /// none in our build.
  std::string_view qemu;
  /// A harmless request that any backend of this type completes, as a script.
  std::string_view probe;
};

/// Those that have a name.
std::span<const DeviceType> device_types();

/// For "vhost-user-blk", or "vhost-user-2" and any other number.
std::optional<DeviceType> find_device_type(std::string_view target);

/// "vhost-user-blk", or with the number if it has no name.
std::string name_of(const DeviceType& type);

/// The type's grammar on so many queues, or one that fits any device.
virtio::Device grammar_for(const DeviceType& type, unsigned queues);

}  // namespace ringside::proxy::vhost

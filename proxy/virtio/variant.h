#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/virtio/transport.h"

namespace ringside::proxy::virtio {

/// What follows the model in a name such as "virtio-net,queues=2,rss=off".
struct Variant {
  std::optional<unsigned> queues;
  Transport::Kind transport = Transport::Kind::kPci;
  /// Arm's, in place of a PC.
  bool on_virt = false;
  /// The rest, for QEMU's device, each after a comma.
  std::string properties;

  /// Throws UserError.
  static Variant parse(std::string_view name);

  [[nodiscard]] bool on_mmio() const {
    return transport == Transport::Kind::kMmio ||
           transport == Transport::Kind::kLegacyMmio;
  }

  /// Changes the arguments of a device file, whose device is in PCI slot 4.
  void apply(std::vector<std::string>& arguments) const;
};

}  // namespace ringside::proxy::virtio

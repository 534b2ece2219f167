#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/virtio/grammar.h"
#include "proxy/virtio/transport.h"

namespace ringside::proxy::virtio {

/// A built-in target, as its file in proxy/devices describes it.
struct Device {
  /// With its properties, as in "virtio-net,queues=2,transport=mmio".
  std::string name;
  /// Without them.
  std::string model;
  std::string summary;
  std::vector<std::string> qemu_arguments;
  /// Globs of QEMU's files whose edges go in the coverage map. The device's
  /// own file comes first.
  std::vector<std::string> coverage;
  Transport::Kind transport = Transport::Kind::kPci;
  bool on_virt = false;
  unsigned queues = 1;
  std::uint16_t queue_size = 0;
  unsigned config_size = 0;
  std::uint64_t features = 0;
  /// What the last writable byte of a finished request means, if anything.
  std::map<std::uint8_t, std::string> statuses;
  /// The chains.
  std::vector<Request> requests;
  /// The grammar's other steps.
  std::vector<Request> events;
  /// The name of the request before which a backend serves nothing, if any.
  std::string first;
  /// Sets of feature bits that are worth inverting for a whole input.
  std::vector<std::uint64_t> flips;
  /// By a monitor step's index: QMP commands, with $ for the step's value.
  std::vector<std::vector<std::string>> monitor;

  /// The machine that has its transport.
  [[nodiscard]] const Platform& platform() const {
    return on_virt                              ? kVirt
           : transport < Transport::Kind::kMmio ? kQ35
                                                : kMicrovm;
  }

  /// The first request or event that fits, or null.
  [[nodiscard]] const Request* request_of(const Step& step) const;
  [[nodiscard]] const Request* find_request(std::string_view wanted) const;

  /// For a backend in another process: no host steps, and at most so many
  /// queues.
  [[nodiscard]] Device guest_only(unsigned most_queues) const;
};

const std::vector<Device>& built_in_devices();

/// Takes a model, and then any properties after commas. Null if there is no
/// such model; throws UserError for a bad property.
const Device* find_device(std::string_view name);

}  // namespace ringside::proxy::virtio

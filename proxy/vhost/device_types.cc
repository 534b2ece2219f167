#include "proxy/vhost/device_types.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/text.h"
#include "proxy/virtio/device_file.h"

namespace ringside::proxy::vhost {
namespace {

// In QEMU's arguments, {0} is the number of queues, and {1} that less the two
// that carry no requests in SCSI.
constexpr DeviceType kTypes[] = {
    {1, "net", 2, 2,
     "-netdev vhost-user,id=net,chardev=backend "
     "-device virtio-net-pci,addr=4,netdev=net,packed=on,romfile=",
     "chain queue=1\n readable length=76"},
    {2, "blk", 2, 1,
     "-device vhost-user-blk-pci,addr=4,chardev=backend,packed=on,"
     "queue-size=256,num-queues={0}",
     "chain queue=0\n readable length=16 type:u32=8\n"
     " writable length=20\n writable length=1"},
    {3, "serial", 2},
    {4, "rng", 1, 1, "-device vhost-user-rng-pci,addr=4,chardev=backend"},
    {5, "balloon", 2},
    {8, "scsi", 3, 1,
     "-device vhost-user-scsi-pci,addr=4,chardev=backend,packed=on,"
     "virtqueue_size=256,num_queues={1}",
     "chain queue=2\n readable length=51 data=01\n writable length=108"},
    {9, "9p"},
    {16, "gpu", 2},
    {18, "input", 2},
    {19, "vsock", 2, 1,
     "-device vhost-user-vsock-pci,addr=4,chardev=backend,packed=on"},
    {20, "crypto", 1},
    {23, "iommu", 2},
    {24, "mem"},
    {25, "sound", 4},
    {26, "fs", 2, 1,
     "-device vhost-user-fs-pci,addr=4,chardev=backend,tag=ringside"},
};

constexpr unsigned kLargestId = 0xffff;

/// INDIRECT_DESC, EVENT_IDX, VERSION_1 and every bit that a type can define.
constexpr const char* kAnyDevice = R"(
summary: any device
coverage: []
queue_size: 256
config_size: 0
features: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18,
           19, 20, 21, 22, 23, 28, 29, 32]
queues:
  - numbers: [0]
    requests:
      command:
        - readable:
            lengths: [16, 8, 24, 40, 64]
            fields: [first u32 0 1 2 3 4 8, second u32 0 1, third u64 0 1]
        - writable: {lengths: [1, 16, 64, 512]}
      send: [{readable: {lengths: [1, 8, 64, 512]}}]
      receive: [{writable: {lengths: [1, 8, 64, 4096]}}]
)";

}  // namespace

std::span<const DeviceType> device_types() { return kTypes; }

std::optional<DeviceType> find_device_type(std::string_view target) {
  if (!target.starts_with(kNamePrefix)) {
    return std::nullopt;
  }
  target.remove_prefix(kNamePrefix.size());
  const auto id = parse_number(target);
  for (const DeviceType& type : kTypes) {
    if (type.name == target || type.id == id) {
      return type;
    }
  }
  return id && *id - 1 < kLargestId
             ? std::optional(DeviceType{static_cast<unsigned>(*id)})
             : std::nullopt;
}

std::string name_of(const DeviceType& type) {
  return type.name.empty() ? fmt::format("{}{}", kNamePrefix, type.id)
                           : fmt::format("{}{}", kNamePrefix, type.name);
}

virtio::Device grammar_for(const DeviceType& type, unsigned queues) {
  const virtio::Device* known =
      virtio::find_device(fmt::format("virtio-{}", type.name));
  virtio::Device device = known != nullptr
                              ? known->guest_only(type.queues)
                              : virtio::parse_device("any", kAnyDevice);
  // Further queues take the requests of the last ones that it has.
  for (unsigned queue = device.queues; queue < queues; ++queue) {
    for (virtio::Request& request : device.requests) {
      if (std::count(request.places.begin(), request.places.end(),
                     queue - type.rings_a_queue) != 0) {
        request.places.push_back(queue);
      }
    }
  }
  device.queues = queues;
  return device;
}

}  // namespace ringside::proxy::vhost

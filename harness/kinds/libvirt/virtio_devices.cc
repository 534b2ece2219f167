#include <fmt/core.h>

#include <algorithm>

#include "harness/kinds/libvirt/element.h"
#include "proxy/qtest/properties.h"

// Attributes are those of libvirt's "Domain XML format".

namespace ringside::libvirt {
namespace {

using proxy::qtest::listed;
using proxy::qtest::Properties;

struct Model {
  std::string_view tag;
  /// The attribute that says whether it is virtio.
  std::string_view path;
  /// The start of its `type`, where that tells it from others.
  std::string_view type;
  std::string_view target;
  /// QEMU's defaults, for what the built-in target turns on.
  std::string_view defaults;
  bool has_legacy;
};

constexpr Model kModels[] = {
    {"disk", "target/bus", "", "virtio-blk", "", true},
    {"controller", "model", "scsi", "virtio-scsi", "", true},
    {"controller", "type", "virtio-serial", "virtio-serial", "max_ports=31",
     true},
    {"interface", "model/type", "", "virtio-net",
     "queues=1,mq=off,rss=off,hash=off,guest_rsc_ext=off,host_mtu=0", true},
    {"video", "model/type", "", "virtio-gpu", "max_outputs=1", false},
    {"memballoon", "model", "", "virtio-balloon",
     "deflate-on-oom=off,free-page-reporting=off", true},
    {"rng", "model", "", "virtio-rng",
     "max-bytes=9223372036854775807,period=65536", true},
    {"input", "bus", "", "virtio-input", "", false},
    {"vsock", "", "", "virtio-vsock", "", false},
    {"filesystem", "", "", "virtio-9p", "", true},
    {"crypto", "model", "", "virtio-crypto", "", false},
    {"iommu", "model", "", "virtio-iommu", "", false},
    {"sound", "model", "", "virtio-sound", "", false},
    {"memory", "model", "", "virtio-mem", "", false},
};

struct Attribute {
  /// Of the elements that have it.
  std::string_view tags;
  std::string_view path;
  std::string_view property;
};

constexpr Attribute kSwitches[] = {
    {"*", "driver/packed", "packed"},
    {"*", "driver/iommu", "iommu_platform"},
    {"*", "driver/ats", "ats"},
    {"*", "driver/page_per_vq", "page-per-vq"},
    {"disk interface", "driver/event_idx", "event_idx"},
    {"disk interface controller", "driver/ioeventfd", "ioeventfd"},
    {"interface", "driver/rss", "rss"},
    {"interface", "driver/rss_hash_report", "hash"},
    {"interface", "driver/host/csum", "csum"},
    {"interface", "driver/host/gso", "gso"},
    {"interface", "driver/host/tso4", "host_tso4"},
    {"interface", "driver/host/tso6", "host_tso6"},
    {"interface", "driver/host/ecn", "host_ecn"},
    {"interface", "driver/host/ufo", "host_ufo"},
    {"interface", "driver/host/mrg_rxbuf", "mrg_rxbuf"},
    {"interface", "driver/guest/csum", "guest_csum"},
    {"interface", "driver/guest/tso4", "guest_tso4"},
    {"interface", "driver/guest/tso6", "guest_tso6"},
    {"interface", "driver/guest/ecn", "guest_ecn"},
    {"interface", "driver/guest/ufo", "guest_ufo"},
    {"memballoon", "autodeflate", "deflate-on-oom"},
    {"memballoon", "freePageReporting", "free-page-reporting"},
    {"video", "model/edid", "edid"},
};

constexpr Attribute kNumbers[] = {
    {"disk interface controller", "driver/queues", "queues"},
    {"disk", "driver/queue_size", "queue-size"},
    {"disk", "blockio/logical_block_size", "logical_block_size"},
    {"disk", "blockio/physical_block_size", "physical_block_size"},
    {"disk", "blockio/discard_granularity", "discard_granularity"},
    {"controller", "driver/cmd_per_lun", "cmd_per_lun"},
    {"controller", "driver/max_sectors", "max_sectors"},
    {"controller", "ports", "max_ports"},
    {"controller", "vectors", "vectors"},
    {"interface", "driver/rx_queue_size", "rx_queue_size"},
    {"interface", "mtu/size", "host_mtu"},
    {"video", "model/heads", "max_outputs"},
    {"video", "model/resolution/x", "xres"},
    {"video", "model/resolution/y", "yres"},
    {"rng", "rate/bytes", "max-bytes"},
    {"rng", "rate/period", "period"},
    {"sound", "streams", "streams"},
};

/// Where the guest talks to more than QEMU's model, or to something else.
struct Caveat {
  std::string_view tags;
  std::string_view path;
  /// An attribute that is missing counts as "unset".
  std::string_view values;
  bool fuzzable;
  std::string_view note;
};

constexpr Caveat kCaveats[] = {
    {"disk", "type", "vhostuser", false,
     "its backend serves it; start one of your own for vhost-user-blk"},
    {"filesystem", "driver/type", "virtiofs", false,
     "virtiofsd serves it, and not QEMU"},
    {"interface", "type", "vdpa", false, "the host's hardware serves it"},
    {"memory", "model", "virtio-pmem", false, "it maps a host file"},
    {"interface", "type", "vhostuser", true,
     "its backend serves the data queues; try vhost-user-net on one of your "
     "own"},
    {"interface", "driver/name", "vhost unset", true,
     "QEMU's model is fuzzed, though the host's vhost-net may serve the data "
     "queues"},
    {"vsock", "model", "*", true, "the host's vhost-vsock serves the real one"},
    {"video", "model/acceleration/accel3d", "yes", true, "without 3D"},
    {"input", "type", "mouse tablet passthrough", true,
     "a keyboard stands in, which shares its code"},
};

const Model* virtio_model_of(const Element& element) {
  const auto* found =
      std::find_if(std::begin(kModels), std::end(kModels), [&](const Model& m) {
        return element.tag() == m.tag &&
               element.get("type").starts_with(m.type) &&
               (m.path.empty() || element.get(m.path).starts_with("virtio"));
      });
  return found == std::end(kModels) ? nullptr : found;
}

Properties properties_of(const Element& element, const Model& model,
                         const Machine& machine) {
  Properties properties(
      fmt::format("{},packed=off{}{}", model.target,
                  model.defaults.empty() ? "" : ",", model.defaults),
      "target");
  if (listed(model.target, "virtio-blk virtio-scsi")) {
    properties.set("queues", std::to_string(machine.cpus));
  }
  for (const auto& [tags, path, property] : kSwitches) {
    if (const auto on =
            listed(element.tag(), tags) ? element.flag(path) : std::nullopt) {
      properties.set(property, *on ? "on" : "off");
    }
  }
  for (const auto& [tags, path, property] : kNumbers) {
    if (const auto number =
            listed(element.tag(), tags) ? element.number(path) : std::nullopt) {
      properties.set(property, std::to_string(*number));
    }
  }
  if (model.tag == "interface" && properties.get("queues") != "1") {
    properties.set("mq", "on");
  }
  return properties;
}

bool is_transitional(const Element& element, const Machine& machine) {
  const std::string model = element.get("model", element.get("model/type"));
  return model == "virtio-transitional" ||
         (model != "virtio-non-transitional" && !machine.is_express);
}

}  // namespace

std::vector<Device> as_virtio(const Element& element, const Machine& machine) {
  const Model* model = virtio_model_of(element);
  if (model == nullptr) {
    return {};
  }
  Device device{.what = std::string(model->target)};
  const auto* caveat = std::find_if(
      std::begin(kCaveats), std::end(kCaveats), [&](const Caveat& c) {
        return listed(element.tag(), c.tags) &&
               listed(element.get(c.path, "unset"), c.values);
      });
  if (caveat != std::end(kCaveats)) {
    device.note = caveat->note;
    if (!caveat->fuzzable) {
      device.what = element.tag();
      return {device};
    }
  }
  Properties properties = properties_of(element, *model, machine);
  const bool on_mmio = element.get("address/type") == "virtio-mmio";
  if (on_mmio) {
    properties.set("transport", "mmio");
  } else if (properties.get("iommu_platform") == "on") {
    properties.set("disable-legacy", "on");
  }
  if (machine.is_s390) {
    device.note += device.note.empty() ? "" : "; ";
    device.note += "the transport differs: PCI stands in for CCW";
  }
  device.target = properties.text();
  if (on_mmio || machine.is_s390 || !model->has_legacy ||
      !is_transitional(element, machine) ||
      properties.get("iommu_platform") == "on") {
    return {device};
  }
  // The guest chooses which of the two interfaces to use.
  properties.set("packed", "off");
  properties.set("transport", "legacy");
  return {device,
          {"-legacy", device.what + ", legacy", properties.text(), "",
           device.note}};
}

}  // namespace ringside::libvirt

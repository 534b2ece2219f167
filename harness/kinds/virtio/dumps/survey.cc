#include "harness/kinds/virtio/dumps/survey.h"

#include <algorithm>
#include <map>

#include "harness/kinds/virtio/dumps/linux_queues.h"
#include "harness/kinds/virtio/dumps/ring_shapes.h"
#include "harness/kinds/virtio/dumps/rings_file.h"

namespace ringside::virtio_dump {
namespace {

/// What a scan has found, at offsets into a block.
struct Sightings {
  std::vector<std::uint64_t> records;
  std::vector<Virtqueue> shapes;
};

/// What one guess at the block and its layout gives.
struct Reading {
  std::unique_ptr<Memory> memory;
  std::vector<DumpedDevice> devices;
  std::vector<Virtqueue> strays;
  std::size_t score = 0;
};

using Known = std::map<proxy::GuestAddress,
                       std::pair<const DumpedDevice*, const Virtqueue*>>;

Known by_table(const std::vector<DumpedDevice>& devices) {
  Known known;
  for (const DumpedDevice& device : devices) {
    for (const Virtqueue& queue : device.queues) {
      known[queue.ring.descriptors] = {&device, &queue};
    }
  }
  return known;
}

/// Adds what the monitor does not say.
std::vector<DumpedDevice> completed(std::vector<DumpedDevice> given,
                                    const Known& known, const Memory& memory) {
  for (DumpedDevice& device : given) {
    bool packed = false;
    for (Virtqueue& queue : device.queues) {
      if (const auto found = known.find(queue.ring.descriptors);
          found != known.end()) {
        const auto& [same_device, same_queue] = found->second;
        device.type = same_device->type;
        device.features = same_device->features;
        queue.outstanding = same_queue->outstanding;
        packed |= same_queue->ring.packed;
      } else {
        packed |= looks_packed(memory, queue.ring);
      }
    }
    for (Virtqueue& queue : device.queues) {
      queue.ring.packed = packed;
    }
  }
  return given;
}

/// The right layout leads to more queues, and to fewer flaws in them.
std::size_t score_of(const Reading& reading) {
  constexpr std::size_t kForRecord = 1 << 20;
  std::size_t score = 0;
  for (const DumpedDevice& device : reading.devices) {
    for (const Virtqueue& queue : device.queues) {
      const auto pending = read_state(*reading.memory, queue).pending;
      score += (device.features ? kForRecord : 0) +
               (queue.evidence == Evidence::kHistory ? 4 : 0) +
               (points_at_ram(*reading.memory, queue.ring) ? 2 : 0) +
               std::ranges::all_of(pending, &std::string::empty,
                                   &PendingChain::flaw);
    }
  }
  return score;
}

Reading read_as(const Memory& block, const dump::Layout& layout, Sightings seen,
                const std::vector<DumpedDevice>& given) {
  Reading reading{std::make_unique<dump::LaidOutMemory>(block, layout)};
  const Memory& memory = *reading.memory;
  for (std::uint64_t& record : seen.records) {
    record = layout.address_of(record);
  }
  const std::vector<DumpedDevice> listed = linux_devices(memory, seen.records);
  const Known known = by_table(listed);
  reading.devices = given.empty() ? listed : completed(given, known, memory);
  for (Virtqueue& queue : seen.shapes) {
    wire::Ring::Setup& ring = queue.ring;
    for (auto* part : {&ring.descriptors, &ring.available, &ring.used}) {
      if (part == &ring.descriptors || !ring.packed) {
        *part = proxy::GuestAddress{layout.address_of(value_of(*part))};
      }
    }
    if (!given.empty() || known.contains(ring.descriptors) ||
        !points_at_ram(memory, ring)) {
      continue;
    }
    if (listed.empty()) {
      reading.devices.push_back({.queues = {queue}});
    } else if (queue.evidence == Evidence::kHistory) {
      reading.strays.push_back(queue);
    }
  }
  reading.score = score_of(reading);
  return reading;
}

std::vector<DumpedDevice> read_rings(const support::Path& file) {
  if (file.empty()) {
    return {};
  }
  const std::string text = support::read_text_file(file, kLargestRingsFile);
  return proxy::parsing(file, [&] { return parse_rings(text); });
}

}  // namespace

std::string_view Survey::advice() const {
  return dump.process && dump.blocks.empty()
             ? "The core holds no guest memory: write 0x7f to the process's "
               "coredump_filter, and leave QEMU's dump-guest-core on."
             : "--rings FILE can say where they are.";
}

Survey::Survey(const target::DumpFiles& files)
    : dump(proxy::parsing(files.dump,
                          [&] { return dump::GuestDump(files.dump); })) {
  const std::vector<DumpedDevice> given = read_rings(files.rings);
  std::optional<std::size_t> best;
  for (const dump::GuestDump::Block& block : dump.blocks) {
    Sightings seen;
    proxy::parsing(files.dump, [&] {
      block.memory->scan(
          [&](std::uint64_t address, proxy::ByteView bytes, std::size_t own) {
            find_vring_records(address, bytes, own, seen.records);
            find_ring_shapes(address, bytes, own, seen.shapes);
          });
    });
    for (const dump::Layout& each : block.layouts) {
      Reading reading = read_as(*block.memory, each, seen, given);
      if (!best || reading.score > *best) {
        best = reading.score;
        layout = each.name;
        memory = std::move(reading.memory);
        devices = std::move(reading.devices);
        strays = std::move(reading.strays);
      }
    }
  }
  if (dump.process && devices.empty()) {
    memory.reset();
  }
}

}  // namespace ringside::virtio_dump

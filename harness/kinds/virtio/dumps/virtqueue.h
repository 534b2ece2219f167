#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/dump/memory.h"
#include "harness/target/execution.h"
#include "proxy/virtio/ring.h"

// What a memory dump shows of a guest's virtio devices.

namespace ringside::virtio_dump {

namespace wire = proxy::virtio;
using dump::Memory;
using dump::Range;
using target::DescriptorReport;

/// Why a place is taken for a virtqueue.
enum class Evidence {
  kMonitor,  ///< QEMU's monitor named it.
  kDriver,   ///< Linux has it on a device's list.
  kHistory,  ///< It has the shape of a ring, and its completions fit its
             ///< offers.
  kShape,    ///< It has only the shape.
};

/// A chain that Linux has offered and not yet taken back.
struct Outstanding {
  std::uint16_t id = 0;
  /// Packed only: how many of the ring's descriptors it took.
  std::uint16_t slots = 1;
  /// Its indirect table, or 0.
  std::uint64_t table = 0;
};

struct Virtqueue {
  /// In a packed ring, `available` and `used` are the driver's and the device's
  /// event areas, or 0 if they are not known.
  wire::Ring::Setup ring;
  Evidence evidence = Evidence::kShape;
  std::optional<unsigned> number;
  std::optional<std::vector<Outstanding>> outstanding;
  /// The monitor's last_avail_idx.
  std::optional<std::uint16_t> taken;
};

struct DumpedDevice {
  /// Virtio's id. 0 if it is not known.
  unsigned type = 0;
  /// In QEMU's object tree, if the monitor gave it.
  std::string path;
  std::optional<std::uint64_t> features;
  std::vector<Virtqueue> queues;
};

/// A chain that was offered and not completed.
struct PendingChain {
  std::uint16_t head = 0;
  std::vector<DescriptorReport> descriptors;
  std::string flaw;
  /// Why the descriptors are missing or guessed, if they are.
  std::string gap;

  /// Whether it only gives the device room for what may arrive.
  [[nodiscard]] bool waits_for_data() const;
};

struct QueueState {
  /// False if the dump lacks the rings.
  bool readable = true;
  /// A packed ring's count descriptors over two laps.
  std::uint16_t available_index = 0;
  std::uint16_t used_index = 0;
  /// More is on offer than the ring can hold.
  bool jumped = false;
  /// The oldest first.
  std::vector<PendingChain> pending;
  /// Completed, but not taken back by the driver, as far as is known.
  std::size_t unclaimed = 0;
};

QueueState read_state(const Memory& memory, const Virtqueue& queue);

}  // namespace ringside::virtio_dump

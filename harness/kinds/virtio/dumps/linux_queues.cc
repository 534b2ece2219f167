#include "harness/kinds/virtio/dumps/linux_queues.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace ringside::virtio_dump {
namespace {

constexpr std::uint64_t kWord = 8;
constexpr std::size_t kMostRecords = 1 << 16;
constexpr std::uint32_t kLargestQueue = 32768;
/// The kernel's map of all RAM is aligned at least this well.
constexpr std::uint64_t kMapAlignment = 2 << 20;
/// How many words from a `struct vring` its neighbours are looked for.
constexpr std::uint64_t kReach = 20;

/// `struct vring`, and its like for packed rings, with the two words after it.
struct VringRecord {
  std::uint32_t size;
  std::uint32_t padding;
  std::uint64_t descriptors;
  std::uint64_t available;
  std::uint64_t used;
  std::uint64_t counters;
  std::uint64_t states;

  /// A packed ring's pages may happen to lie like this too.
  [[nodiscard]] bool could_be_split() const {
    return available - descriptors == size * wire::kDescriptorSize &&
           used - available >= wire::kRingEntries + 2 * std::uint64_t{size} &&
           used - available <= 2 * std::uint64_t{size} + (64 << 10);
  }
};

/// The start of `struct virtqueue`.
struct QueueRecord {
  std::uint64_t next;
  std::uint64_t previous;
  std::uint64_t callback;
  std::uint64_t name;
  std::uint64_t device;
  std::uint32_t number;
  std::uint32_t free;
};

bool is_kernel_pointer(std::uint64_t word) { return word >> 56 == 0xff; }

bool is_kernel_page(std::uint64_t word) {
  return (word & 0xff00'0000'0000'0fff) == 0xff00'0000'0000'0000;
}

/// A packed ring's record has three pointers, and then the same three places as
/// physical addresses. The pointers alone are too common a sight.
bool has_packed_addresses(proxy::ByteView record) {
  const auto word = [&](std::size_t index) {
    return proxy::load_le(record.subspan(index * kWord, kWord));
  };
  for (std::size_t first = 4; first < kReach; ++first) {
    const std::uint64_t offset = word(1) - word(first);
    if (offset % kMapAlignment == 0 && is_kernel_pointer(offset) &&
        word(1) != word(2) && word(2) - word(first + 1) == offset &&
        word(3) - word(first + 2) == offset) {
      return true;
    }
  }
  return false;
}

/// RAM as the kernel addresses it.
struct Kernel {
  const Memory& memory;
  std::uint64_t offset = 0;

  template <typename T = std::uint64_t>
  [[nodiscard]] T load(std::uint64_t pointer) const {
    return memory.load<T>(pointer - offset).value_or(T{});
  }
  [[nodiscard]] proxy::GuestAddress physical(std::uint64_t pointer) const {
    return proxy::GuestAddress{pointer - offset};
  }
};

/// The `struct virtqueue` before a record, if it is on a list. 0 otherwise.
std::uint64_t owner_of(const Kernel& kernel, std::uint64_t record) {
  for (std::uint64_t at = record - sizeof(QueueRecord);
       at >= record - kReach * kWord; at -= kWord) {
    const auto queue = kernel.load<QueueRecord>(at);
    if (is_kernel_pointer(queue.next) && queue.next != at &&
        is_kernel_pointer(queue.device) &&
        kernel.load(queue.next + kWord) == at &&
        kernel.load(queue.previous) == at) {
      return at;
    }
  }
  return 0;
}

/// The list's head is within `struct virtio_device`. The features follow it,
/// and before it are pointers and then the device's and the vendor's ids.
DumpedDevice read_device(const Kernel& kernel, const QueueRecord& queue) {
  constexpr std::uint64_t kLargestDevice = 4096;
  constexpr unsigned kLongestList = 4096;
  std::uint64_t head = queue.next;
  for (unsigned i = 0; head - queue.device >= kLargestDevice ||
                       kernel.load<QueueRecord>(head).device == queue.device;
       ++i) {
    if (i == kLongestList) {
      return {};
    }
    head = kernel.load(head);
  }
  DumpedDevice device{.features = kernel.load(head + 2 * kWord)};
  for (std::uint64_t back = 1; back <= 4; ++back) {
    const std::uint64_t word = kernel.load(head - back * kWord);
    if (word != 0 && !is_kernel_pointer(word)) {
      device.type = static_cast<std::uint32_t>(word);
      break;
    }
  }
  return device;
}

/// Each id has a state, which starts with the driver's token and its table.
std::optional<std::vector<Outstanding>> read_outstanding(
    const Kernel& kernel, const VringRecord& vring, bool packed) {
  const std::size_t words = packed ? 3 : 2;
  proxy::Bytes states(vring.size * words * kWord);
  if (!kernel.memory.read(vring.states - kernel.offset, states)) {
    return std::nullopt;
  }
  std::vector<Outstanding> chains;
  for (std::uint32_t id = 0; id < vring.size; ++id) {
    const auto word = [&](std::size_t index) {
      return proxy::load_le(
          std::span(states).subspan((id * words + index) * kWord, kWord));
    };
    if (word(0) == 0) {
      continue;
    }
    if (!is_kernel_pointer(word(0))) {
      return std::nullopt;
    }
    chains.push_back({static_cast<std::uint16_t>(id),
                      static_cast<std::uint16_t>(packed ? word(2) : 1),
                      word(1) != 0 ? word(1) - kernel.offset : 0});
  }
  return chains;
}

}  // namespace

void find_vring_records(std::uint64_t address, proxy::ByteView bytes,
                        std::size_t own, std::vector<std::uint64_t>& found) {
  for (std::size_t at = 0; at < own; at += kWord) {
    std::uint64_t descriptors = 0;
    std::memcpy(&descriptors, &bytes[at + kWord], kWord);
    if (!is_kernel_page(descriptors)) {
      continue;
    }
    VringRecord vring;
    std::memcpy(&vring, &bytes[at], sizeof vring);
    if (vring.size - 1 < kLargestQueue && found.size() < kMostRecords &&
        (vring.could_be_split() || has_packed_addresses(bytes.subspan(at)))) {
      found.push_back(address + at);
    }
  }
}

std::vector<DumpedDevice> linux_devices(
    const Memory& memory, const std::vector<std::uint64_t>& records) {
  std::map<std::uint64_t, DumpedDevice> devices;
  for (const std::uint64_t record : records) {
    const auto vring = memory.load<VringRecord>(record).value_or(VringRecord{});
    // The ring's physical address follows, and tells where the kernel has RAM.
    for (std::uint64_t word = 0; word < kReach; ++word) {
      const std::uint64_t physical =
          memory.load<std::uint64_t>(record + word * kWord).value_or(0);
      const Kernel kernel{memory, vring.descriptors - physical};
      const std::uint64_t owner =
          kernel.offset % kMapAlignment == 0 && memory.is_ram({physical, 1})
              ? owner_of(kernel, record + kernel.offset)
              : 0;
      if (owner == 0) {
        continue;
      }
      const auto queue = kernel.load<QueueRecord>(owner);
      if (!devices.contains(queue.device)) {
        devices[queue.device] = read_device(kernel, queue);
      }
      DumpedDevice& device = devices[queue.device];
      const bool packed =
          (device.features.value_or(0) & wire::kFeatureRingPacked) != 0;
      device.queues.push_back(
          {{packed, static_cast<std::uint16_t>(vring.size),
            kernel.physical(vring.descriptors),
            kernel.physical(vring.available), kernel.physical(vring.used)},
           Evidence::kDriver,
           queue.number,
           read_outstanding(kernel, vring, packed)});
      break;
    }
  }
  std::vector<DumpedDevice> all;
  for (auto& [pointer, device] : devices) {
    if (device.features) {
      std::ranges::sort(device.queues, {}, &Virtqueue::number);
      all.push_back(std::move(device));
    }
  }
  std::ranges::stable_sort(all, {}, &DumpedDevice::type);
  return all;
}

}  // namespace ringside::virtio_dump

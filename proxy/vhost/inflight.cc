#include "proxy/vhost/inflight.h"

namespace ringside::proxy::vhost {
namespace {

constexpr std::uint16_t kRegionVersion = 1;

/// "QueueRegionSplit", before its entries.
struct SplitRegion {
  std::uint64_t features;
  std::uint16_t version;
  std::uint16_t entries;
  std::uint16_t last_batch;
  std::uint16_t used_index;
};

/// "DescStateSplit".
struct SplitEntry {
  std::uint8_t in_flight;
  std::uint8_t padding[5];
  std::uint16_t next;
  std::uint64_t order;
};

/// "QueueRegionPacked", before its entries. Each pair is a value and what it
/// was before the update under way.
struct PackedRegion {
  std::uint64_t features;
  std::uint16_t version;
  std::uint16_t entries;
  std::uint16_t first_free[2];
  std::uint16_t used_index[2];
  std::uint8_t wrap_counter[2];
  std::uint8_t padding[10];
};

/// "DescStatePacked".
struct PackedEntry {
  std::uint8_t in_flight;
  std::uint8_t padding;
  std::uint16_t next;
  std::uint16_t last;
  std::uint16_t count;
  std::uint64_t order;
  std::uint16_t id;
  std::uint16_t flags;
  std::uint32_t length;
  std::uint64_t address;
};

void append_value(Bytes& bytes, const auto& value) {
  const ByteView more = bytes_of(value);
  bytes.insert(bytes.end(), more.begin(), more.end());
}

}  // namespace

std::uint64_t inflight_region_size(bool packed, std::uint16_t queue_size) {
  constexpr std::uint64_t kAlignment = 64;
  const std::uint64_t size =
      packed ? sizeof(PackedRegion) + queue_size * sizeof(PackedEntry)
             : sizeof(SplitRegion) + queue_size * sizeof(SplitEntry);
  return (size + kAlignment - 1) & -kAlignment;
}

Bytes inflight_region(bool packed, std::uint16_t queue_size,
                      std::span<const virtio::Descriptor> chain) {
  Bytes bytes;
  if (!packed) {
    append_value(bytes,
                 SplitRegion{.version = kRegionVersion, .entries = queue_size});
    append_value(bytes, SplitEntry{.in_flight = !chain.empty()});
    return bytes;
  }
  const auto count = static_cast<std::uint16_t>(chain.size());
  const std::uint16_t last = count - 1;
  append_value(bytes, PackedRegion{.version = kRegionVersion,
                                   .entries = queue_size,
                                   .first_free = {count, count},
                                   .wrap_counter = {1, 1}});
  // Some free entries follow the chain's, so that further requests find room.
  constexpr std::uint16_t kFreeEntries = 16;
  for (std::uint16_t i = 0; i < count + kFreeEntries; ++i) {
    PackedEntry entry{.next = static_cast<std::uint16_t>(i + 1)};
    if (i == 0 && count != 0) {
      entry.in_flight = 1;
      entry.last = last;
      entry.count = count;
    }
    if (i < count) {
      entry.flags = chain[i].flags | (i == last ? 0 : virtio::kNext);
      entry.length = chain[i].length;
      entry.address = value_of(chain[i].address);
    }
    append_value(bytes, entry);
  }
  return bytes;
}

}  // namespace ringside::proxy::vhost

#include "harness/kinds/virtio/dumps/placement.h"

#include <algorithm>

#include "proxy/virtio/layout.h"

namespace ringside::virtio_dump {
namespace {

using Base = wire::Address::Base;

/// The room is below the rings, and above a backend's first region.
constexpr std::uint64_t kRoomStart = 2 << 20;
/// A buffer that ends this close to the end of its region is kept as close.
constexpr std::uint64_t kNear = dump::kPageSize;
/// No ring or buffer of the driver's is this close to the end.
constexpr std::uint64_t kFreeAtEnd = 7 << 20;

std::optional<wire::Address> on_rings(std::uint64_t address,
                                      const wire::Ring::Setup& ring) {
  const std::uint64_t entries = ring.packed ? 0 : ring.size;
  const std::pair<Base, Range> parts[] = {
      {Base::kDescriptors,
       {value_of(ring.descriptors), ring.size * wire::kDescriptorSize}},
      {Base::kAvailable,
       {value_of(ring.available), wire::kRingEntries + 2 * entries}},
      {Base::kUsed, {value_of(ring.used), wire::kRingEntries + 8 * entries}}};
  for (const auto& [base, part] : parts) {
    if (part.start != 0 && part.holds({address, 1})) {
      return wire::Address{base, address - part.start};
    }
  }
  return std::nullopt;
}

}  // namespace

Placement::Placement(const Memory& memory, std::vector<Range> buffers)
    : memory_(memory) {
  std::ranges::sort(buffers, {}, &Range::start);
  Cluster* last = nullptr;
  for (const Range& buffer : buffers) {
    if (!memory.is_ram(buffer)) {
      continue;
    }
    if (last == nullptr || buffer.start >= last->range.end()) {
      last = &clusters_[buffer.start];
      last->range.start = buffer.start;
    }
    last->range.size =
        std::max(last->range.size, buffer.end() - last->range.start);
    ++last->members;
  }
}

std::uint64_t Placement::allocate(const Range& range) {
  const std::uint64_t within_page = range.start % dump::kPageSize;
  const std::uint64_t size = within_page + range.size;
  if (allocated_ + size > kRoom) {
    allocated_ = 0;
  }
  const std::uint64_t start = kRoomStart + allocated_;
  allocated_ += size + -size % dump::kPageSize;
  return wire::layout::kRamSize - start - (size > kRoom ? 0 : within_page);
}

std::optional<wire::Address> Placement::place(const Range& buffer,
                                              const wire::Ring::Setup& ring,
                                              bool offered_once) {
  const Range* region = memory_.region_at(buffer.start);
  if (buffer.start == 0 ||
      (region == nullptr && buffer.start >= value_of(wire::layout::kOutside))) {
    return wire::Address{Base::kZero, buffer.start};
  }
  if (region == nullptr) {
    return wire::Address{Base::kOutside, buffer.start % dump::kPageSize};
  }
  if (const auto address = on_rings(buffer.start, ring)) {
    return address;
  }
  if (!region->holds(buffer)) {
    return wire::Address{Base::kEnd,
                         std::min(region->end() - buffer.start, kFreeAtEnd)};
  }
  Cluster& cluster = std::prev(clusters_.upper_bound(buffer.start))->second;
  const std::uint64_t to_end = region->end() - cluster.range.start;
  if (to_end - cluster.range.size < kNear && to_end <= kFreeAtEnd) {
    cluster.place = to_end;
  }
  const std::uint64_t padded = buffer.size + wire::kDescriptorSize;
  if (!cluster.place && cluster.members == 1 && offered_once &&
      left_to_driver_ + padded <= wire::layout::kBufferWindow) {
    left_to_driver_ += padded;
    return std::nullopt;
  }
  if (!cluster.place) {
    cluster.place = allocate(cluster.range);
  }
  const std::uint64_t within = buffer.start - cluster.range.start;
  return wire::Address{Base::kEnd, cluster.range.size <= kRoom
                                       ? *cluster.place - within
                                       : allocate(buffer)};
}

}  // namespace ringside::virtio_dump

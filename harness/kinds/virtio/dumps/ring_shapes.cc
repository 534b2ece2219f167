#include "harness/kinds/virtio/dumps/ring_shapes.h"

#include <algorithm>
#include <bit>
#include <bitset>
#include <cstring>

namespace ringside::virtio_dump {
namespace {

using proxy::ByteView;
using proxy::GuestAddress;

constexpr std::size_t kSmallestRing = 8;
constexpr std::size_t kLargestRing = 1024;
constexpr std::size_t kMostShapes = 1 << 14;
/// No guest has more than 256 TiB.
constexpr unsigned kAddressBits = 48;
constexpr std::uint16_t kChainFlags =
    wire::kNext | wire::kWrite | wire::kIndirect;
constexpr std::uint16_t kOwnerFlags =
    wire::kPackedAvailable | wire::kPackedUsed;

template <typename T>
T at(ByteView bytes, std::size_t offset) {
  T value;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

std::size_t aligned(std::size_t offset, std::size_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

bool is_blank(const auto& d) { return d.address == 0 && d.length == 0; }

/// One guess at a split ring's size and parts, as offsets into `bytes`.
struct SplitGuess {
  ByteView bytes;
  std::size_t size = 0;
  std::size_t available = 0;
  std::size_t used = 0;

  [[nodiscard]] std::uint16_t index(std::size_t ring) const {
    return at<std::uint16_t>(bytes, ring + wire::kRingIndex);
  }
  [[nodiscard]] std::uint16_t head(std::size_t slot) const {
    return at<std::uint16_t>(bytes, available + wire::kRingEntries + 2 * slot);
  }
  [[nodiscard]] wire::UsedElement element(std::size_t slot) const {
    return at<wire::UsedElement>(bytes, used + wire::kRingEntries + 8 * slot);
  }
  [[nodiscard]] wire::SplitDescriptor descriptor(std::size_t number) const {
    return at<wire::SplitDescriptor>(bytes, number * wire::kDescriptorSize);
  }
  [[nodiscard]] bool is_chain(std::size_t number) const {
    return number < size && !is_blank(descriptor(number));
  }
};

using Heads = std::bitset<kLargestRing>;

/// Nothing unless they lead to chains. One may be wrong: that may be the fault.
std::optional<Heads> heads_of(const SplitGuess& ring) {
  Heads heads;
  unsigned wrong = 0;
  std::size_t last_written = 0;
  for (std::size_t slot = 0; slot < ring.size; ++slot) {
    const std::uint16_t head = ring.head(slot);
    if (ring.is_chain(head)) {
      heads.set(head);
    } else if ((head != 0 || slot < ring.index(ring.available)) &&
               ++wrong > 1) {
      return std::nullopt;
    }
    last_written = head != 0 ? slot : last_written;
  }
  // A ring that has gone round has no blank half.
  const bool too_large = ring.index(ring.used) > ring.size &&
                         last_written != 0 && last_written < ring.size / 2;
  return too_large ? std::nullopt : std::optional(heads);
}

/// Whether the offers are all that was ever written, each of its own chain.
bool is_fresh(const SplitGuess& ring) {
  Heads seen;
  bool has_flags = false;
  for (std::size_t slot = 0; slot < ring.size; ++slot) {
    const std::uint16_t head = ring.head(slot);
    const wire::UsedElement element = ring.element(slot);
    const bool offered = slot < ring.index(ring.available);
    if (element.id != 0 || element.length != 0 ||
        (offered ? !ring.is_chain(head) || seen[head] : head != 0)) {
      return false;
    }
    seen.set(head);
    has_flags |= ring.descriptor(head).flags != 0;
  }
  return has_flags;
}

/// 0 if it is no ring, 1 if it has only the shape, and more for more history.
std::size_t rate(const SplitGuess& ring) {
  const std::uint16_t offered = ring.index(ring.available);
  const std::uint16_t completed = ring.index(ring.used);
  const std::uint16_t waiting = offered - completed;
  if (at<std::uint16_t>(ring.bytes, ring.available) > 1 ||
      at<std::uint16_t>(ring.bytes, ring.used) > 1 ||
      (offered == 0 && completed == 0)) {
    return 0;
  }
  if (completed == 0) {
    return waiting <= ring.size && is_fresh(ring) ? 1 : 0;
  }
  const std::optional<Heads> heads = heads_of(ring);
  const std::size_t done = std::min<std::size_t>(completed, ring.size);
  std::size_t matched = 0;
  bool has_flags = false;
  bool has_lengths = false;
  for (std::size_t slot = 0; heads && slot < ring.size; ++slot) {
    const wire::UsedElement element = ring.element(slot);
    if (slot < done ? !ring.is_chain(element.id) : element.id >= ring.size) {
      return 0;
    }
    if (slot < done) {
      matched += heads->test(element.id) ? 1 : 0;
      has_flags |= ring.descriptor(element.id).flags != 0;
      has_lengths |= ring.descriptor(element.id).length != 0;
    }
  }
  if (!has_lengths || (matched < done / 2 && waiting < ring.size / 2)) {
    return 0;
  }
  if (waiting > ring.size) {
    return has_flags && matched == done ? 1 : 0;
  }
  return done >= 4 || has_flags ? 1 + done : 0;
}

std::optional<Virtqueue> split_ring_at(std::uint64_t address, ByteView bytes) {
  std::optional<Virtqueue> best;
  std::size_t best_rating = 1;
  std::size_t checked = 0;
  for (std::size_t size = kSmallestRing; size <= kLargestRing; size *= 2) {
    for (; checked < size; ++checked) {
      if (at<wire::SplitDescriptor>(bytes, checked * wire::kDescriptorSize)
              .flags > kChainFlags) {
        return best;
      }
    }
    const std::size_t end = size * wire::kDescriptorSize;
    for (const std::size_t available : {aligned(end, dump::kPageSize), end}) {
      for (const std::size_t alignment : {4096, 128, 16, 4, 64}) {
        const std::size_t used = aligned(available + 6 + 2 * size, alignment);
        if (const std::size_t rating = rate({bytes, size, available, used});
            rating >= best_rating) {
          best_rating = rating;
          best = {
              {false, static_cast<std::uint16_t>(size), GuestAddress{address},
               GuestAddress{address + available}, GuestAddress{address + used}},
              rating > 4 ? Evidence::kHistory : Evidence::kShape};
        }
      }
    }
  }
  return best;
}

/// A packed ring does not say where it ends, unless it has gone round.
std::optional<Virtqueue> packed_ring_at(std::uint64_t address, ByteView bytes) {
  constexpr std::size_t kUsualSize = 256;
  const auto slot = [&](std::size_t number) {
    return at<wire::PackedDescriptor>(bytes, number * wire::kDescriptorSize);
  };
  std::size_t count = 0;
  std::size_t laps = 1;
  std::uint16_t owners = 0;
  for (; count < kLargestRing; ++count) {
    const wire::PackedDescriptor d = slot(count);
    const bool turns = count != 0 && ((d.flags ^ slot(count - 1).flags) &
                                      wire::kPackedAvailable) != 0;
    if (d.address < dump::kPageSize || d.address >> kAddressBits != 0 ||
        d.id >= kLargestRing || (d.flags & ~kChainFlags & ~kOwnerFlags) != 0 ||
        (turns && laps == 2)) {
      break;
    }
    laps += turns ? 1 : 0;
    owners |= d.flags & kOwnerFlags;
  }
  const bool full = count >= kSmallestRing && std::has_single_bit(count) &&
                    (laps == 2 || count >= kUsualSize / 2);
  const bool first_lap =
      count != 0 && laps == 1 && (slot(0).flags & wire::kPackedAvailable) != 0;
  const std::size_t size =
      full ? count : std::max(kUsualSize, std::bit_ceil(count));
  for (std::size_t i = count; !full && i < std::bit_ceil(count + 8); ++i) {
    if (!first_lap || !is_blank(slot(i))) {
      return std::nullopt;
    }
  }
  if (owners == 0) {
    return std::nullopt;
  }
  return Virtqueue{
      {true, static_cast<std::uint16_t>(size), GuestAddress{address}},
      count >= kSmallestRing ? Evidence::kHistory : Evidence::kShape};
}

std::vector<wire::SplitDescriptor> table_of(const Memory& memory,
                                            const wire::Ring::Setup& ring) {
  std::vector<wire::SplitDescriptor> table(ring.size);
  memory.read(value_of(ring.descriptors),
              {reinterpret_cast<std::uint8_t*>(table.data()),
               table.size() * wire::kDescriptorSize});
  std::erase_if(table, [](const auto& d) { return is_blank(d); });
  return table;
}

}  // namespace

void find_ring_shapes(std::uint64_t address, ByteView bytes, std::size_t own,
                      std::vector<Virtqueue>& found) {
  for (std::size_t page = 0; page < own && found.size() < kMostShapes;
       page += dump::kPageSize) {
    const ByteView here = bytes.subspan(page);
    const auto first = at<wire::SplitDescriptor>(here, 0);
    if (first.address < dump::kPageSize || first.address >> kAddressBits != 0) {
      continue;
    }
    auto ring = packed_ring_at(address + page, here);
    if (ring = ring ? ring : split_ring_at(address + page, here); !ring) {
      continue;
    }
    // A large ring's later pages look like rings too.
    if (found.empty() ||
        address + page - value_of(found.back().ring.descriptors) >=
            found.back().ring.size * wire::kDescriptorSize) {
      found.push_back(*ring);
    }
  }
}

bool points_at_ram(const Memory& memory, const wire::Ring::Setup& ring) {
  const auto table = table_of(memory, ring);
  const auto inside = std::ranges::count_if(
      table, [&](const auto& d) { return memory.is_ram({d.address, 1}); });
  return inside != 0 && 2 * inside >= std::ssize(table);
}

bool looks_packed(const Memory& memory, const wire::Ring::Setup& ring) {
  const std::uint64_t apart = value_of(ring.used) - value_of(ring.available);
  if (apart < wire::kRingEntries + 2 * std::uint64_t{ring.size}) {
    return true;
  }
  // A packed descriptor has its flags where a split one has its link.
  const auto table = table_of(memory, ring);
  const auto is_link = [](const auto& d) {
    return (d.next & ~kChainFlags & ~kOwnerFlags) != 0;
  };
  const auto owned = std::ranges::count_if(
      table, [](const auto& d) { return (d.next & kOwnerFlags) != 0; });
  return owned != 0 && std::ranges::none_of(table, is_link) &&
         memory.load<std::uint16_t>(value_of(ring.available) + wire::kRingIndex)
                 .value_or(0) <= 2;
}

}  // namespace ringside::virtio_dump

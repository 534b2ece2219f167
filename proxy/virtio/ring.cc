#include "proxy/virtio/ring.h"

#include <algorithm>
#include <set>

#include "proxy/virtio/layout.h"

namespace ringside::proxy::virtio {
namespace {

constexpr std::uint16_t kPackedOwner = kPackedAvailable | kPackedUsed;
constexpr std::size_t kLongestWalk = 1024;

template <typename T>
T load_ram(Bus& bus, GuestAddress address) {
  return layout::in_ram(bus.platform(), address, sizeof(T))
             ? bus.load<T>(address)
             : T{};
}

template <typename T>
void store_ram(Bus& bus, GuestAddress address, const T& value) {
  write_ram(bus, address, bytes_of(value));
}

/// A packed descriptor has its flags where a split one has its link.
Descriptor descriptor_of(const SplitDescriptor& d, bool packed) {
  return packed
             ? Descriptor{GuestAddress{d.address}, d.length, d.next}
             : Descriptor{GuestAddress{d.address}, d.length, d.flags, d.next};
}

}  // namespace

void write_ram(Bus& bus, GuestAddress address, ByteView data) {
  if (!data.empty() && layout::in_ram(bus.platform(), address, data.size())) {
    bus.write(address, data);
  }
}

std::uint32_t Ring::size() const {
  return std::max<std::uint32_t>(setup_.size, 1);
}

GuestAddress Ring::slot(std::uint32_t position) const {
  return setup_.descriptors + position % size() * kDescriptorSize;
}

std::uint16_t Ring::available_bits(std::uint32_t position) const {
  return position / size() % 2 == 0 ? kPackedAvailable : kPackedUsed;
}

void Ring::clear(Bus& bus) const {
  if (const std::uint32_t written = std::min(next_descriptor_, size())) {
    write_ram(bus, setup_.descriptors, Bytes(written * kDescriptorSize));
  }
  if (next_available_ != 0) {
    store_ram(bus, setup_.available, std::uint32_t{0});
    store_ram(bus, setup_.used, std::uint32_t{0});
  }
}

void Ring::resume(Bus& bus) const {
  if (next_available_ != 0) {
    store_ram(bus, setup_.available + kRingIndex, setup_.first);
    store_ram(bus, setup_.used + kRingIndex, setup_.first);
  }
}

void Ring::write_table(Bus& bus, GuestAddress table,
                       std::span<const Descriptor> descriptors) const {
  for (const Descriptor& d : descriptors) {
    if (setup_.packed) {
      store_ram(bus, table,
                PackedDescriptor{value_of(d.address), d.length, 0, d.flags});
    } else {
      store_ram(
          bus, table,
          SplitDescriptor{value_of(d.address), d.length, d.flags, d.next});
    }
    table = table + kDescriptorSize;
  }
}

Ring::Handle Ring::add(Bus& bus, std::span<const Descriptor> chain,
                       std::optional<std::uint16_t> head, std::uint16_t jump) {
  const std::uint32_t first = next_descriptor_;
  const auto start = static_cast<std::uint16_t>(first % size());
  const std::uint16_t id = head.value_or(start);
  for (const Descriptor& d : chain) {
    if (setup_.packed) {
      const std::uint16_t flags = d.flags ^ available_bits(next_descriptor_);
      store_ram(bus, slot(next_descriptor_),
                PackedDescriptor{value_of(d.address), d.length, id, flags});
    } else {
      const bool linked = (d.flags & kNext) != 0 && d.next < chain.size();
      const std::uint16_t next = linked ? (first + d.next) % size() : d.next;
      store_ram(bus, slot(next_descriptor_),
                SplitDescriptor{value_of(d.address), d.length, d.flags, next});
    }
    ++next_descriptor_;
  }
  if (!setup_.packed) {
    return offer(bus, id, jump);
  }
  chain_lengths_[id % chain_lengths_.size()] = chain.size();
  next_descriptor_ += jump;
  return {start, id};
}

Ring::Handle Ring::offer(Bus& bus, std::uint16_t head, std::uint16_t jump) {
  if (setup_.packed) {
    Descriptor copy =
        descriptor_of(load_ram<SplitDescriptor>(bus, slot(head)), true);
    copy.flags &= ~kPackedOwner;
    return add(bus, {&copy, 1}, head, jump);
  }
  const auto index = static_cast<std::uint16_t>(next_available_);
  store_ram(bus, setup_.available + kRingEntries + index % size() * sizeof head,
            head);
  next_available_ += 1 + jump;
  store_ram(bus, setup_.available + kRingIndex,
            static_cast<std::uint16_t>(next_available_));
  return {head, head};
}

std::optional<UsedElement> Ring::take_used(Bus& bus) {
  if (!outstanding()) {
    return std::nullopt;
  }
  if (setup_.packed) {
    const auto found = load_ram<PackedDescriptor>(bus, slot(next_used_));
    const bool first_lap = available_bits(next_used_) == kPackedAvailable;
    if ((found.flags & kPackedOwner) != (first_lap ? kPackedOwner : 0)) {
      return std::nullopt;
    }
    next_used_ += std::max<std::uint8_t>(
        chain_lengths_[found.id % chain_lengths_.size()], 1);
    return UsedElement{found.id, found.length};
  }
  const auto index = static_cast<std::uint16_t>(next_used_);
  const std::uint16_t waiting =
      load_ram<std::uint16_t>(bus, setup_.used + kRingIndex) - index;
  if (waiting == 0 || waiting > size()) {
    return std::nullopt;
  }
  ++next_used_;
  return load_ram<UsedElement>(
      bus, setup_.used + kRingEntries + index % size() * sizeof(UsedElement));
}

std::vector<FoundDescriptor> Ring::walk(Bus& bus, std::uint16_t start) const {
  return walk_chain(setup_, start, [&](GuestAddress address) {
    return load_ram<SplitDescriptor>(bus, address);
  });
}

std::vector<FoundDescriptor> walk_chain(const Ring::Setup& ring,
                                        std::uint16_t start,
                                        const LoadDescriptor& load) {
  std::vector<FoundDescriptor> found;
  std::set<std::uint32_t> seen;
  GuestAddress table = ring.descriptors;
  std::uint32_t entries = std::max<std::uint32_t>(ring.size, 1);
  std::uint32_t index = start;
  bool indirect = false;
  while (index < entries && found.size() < kLongestWalk &&
         seen.insert(index).second) {
    Descriptor d =
        descriptor_of(load(table + index * kDescriptorSize), ring.packed);
    if (ring.packed) {
      d.flags &= ~kPackedOwner;
      d.next = indirect ? index + 1 : (index + 1) % entries;
    }
    found.push_back({index, indirect, d});
    if ((d.flags & kIndirect) != 0 && !indirect) {
      indirect = true;
      table = d.address;
      entries = d.length / kDescriptorSize;
      index = 0;
      seen.clear();
    } else if ((d.flags & kNext) != 0 || (indirect && ring.packed)) {
      index = d.next;
    } else {
      break;
    }
  }
  return found;
}

}  // namespace ringside::proxy::virtio

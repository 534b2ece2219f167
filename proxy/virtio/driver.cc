#include "proxy/virtio/driver.h"

#include <algorithm>

#include "proxy/virtio/layout.h"

namespace ringside::proxy::virtio {
namespace {

/// A repeated chain stops at this many descriptors: four times a usual queue.
constexpr std::size_t kMostDescriptorsAStep = 1024;

Ring::Setup usual_setup(const Platform& on, unsigned queue, bool packed,
                        std::uint16_t size) {
  return {packed, size, layout::in_guest(on, layout::descriptors(queue)),
          layout::in_guest(on, layout::available(queue)),
          layout::in_guest(on, layout::used(queue))};
}

}  // namespace

void Driver::start() {
  state_ = {.rings = std::vector(device_.queues, Ring({}))};
  transport_.plug();
  bring_up({});
  bus_.settle();
}

void Driver::apply(const Step& step) {
  apply_ahead(step);
  collect();
}

void Driver::apply_ahead(const Step& step) {
  std::visit([this](const auto& kind) { play(kind); }, step);
  bus_.settle();
}

void Driver::collect() {
  for (unsigned queue = 0; queue < device_.queues; ++queue) {
    while (const auto element = state_.rings[queue].take_used(bus_)) {
      ++state_.completed;
      if (observer_ != nullptr) {
        observer_->used(queue, *element);
      }
    }
  }
}

GuestAddress Driver::resolve(const Address& address, unsigned queue) const {
  const Platform& on = bus_.platform();
  if (address.base == Address::Base::kEnd) {
    return on.ram + (layout::kRamSize - address.offset);
  }
  const Ring::Setup ring = usual_setup(on, queue, false, 0);
  const Transport::Places registers = transport_.places();
  const GuestAddress bases[] = {
      {},
      {},
      layout::kOutside,
      ring.descriptors,
      ring.available,
      ring.used,
      layout::in_guest(on, layout::kBuffers),
      registers.common,
      registers.config,
      registers.notify,
  };
  static_assert(std::size(bases) == Address::kNames.size());
  return bases[static_cast<std::size_t>(address.base)] + address.offset;
}

GuestAddress Driver::allocate(std::uint64_t size) {
  const GuestAddress buffers =
      layout::in_guest(bus_.platform(), layout::kBuffers);
  if (size > layout::kBufferWindow) {
    return buffers + layout::kBufferWindow;
  }
  if (state_.next_buffer + size > layout::kBufferWindow) {
    state_.next_buffer = 0;
  }
  const GuestAddress address = buffers + state_.next_buffer;
  state_.next_buffer += (size + kDescriptorSize - 1) & -kDescriptorSize;
  return address;
}

void Driver::make_indirect(unsigned queue, const Chain& chain) {
  const std::size_t first =
      std::min<std::size_t>(*chain.indirect, descriptors_.size());
  const auto entries = std::span(descriptors_).subspan(first);
  const Ring& ring = state_.rings[queue];
  for (std::size_t i = 0; i < entries.size(); ++i) {
    Descriptor& entry = entries[i];
    if (entry.next >= first && entry.next < descriptors_.size()) {
      entry.next -= first;
    }
    // In a packed table, order alone links the entries.
    if (ring.setup().packed && i + 1 < entries.size()) {
      entry.flags ^= kNext;
    }
  }
  const std::uint32_t size = entries.size() * kDescriptorSize;
  const GuestAddress table =
      chain.table_at ? resolve(*chain.table_at, queue) : allocate(size);
  ring.write_table(bus_, table, entries);
  descriptors_.resize(first);
  if (entries.empty() && first > 0) {
    descriptors_.back().flags |= kNext;
    descriptors_.back().next = first;
  }
  descriptors_.push_back(
      {table, chain.table_length.value_or(size),
       static_cast<std::uint16_t>(kIndirect ^ chain.table_flip.value_or(0))});
}

void Driver::add_chain(unsigned queue, const Chain& chain) {
  descriptors_.clear();
  for (const Buffer& buffer : chain.buffers) {
    const GuestAddress address = buffer.at
                                     ? resolve(*buffer.at, queue)
                                     : allocate(std::max<std::size_t>(
                                           buffer.length, buffer.data.size()));
    write_ram(bus_, address, buffer.data);
    const bool last = &buffer == &chain.buffers.back();
    const std::uint16_t flags =
        (last && !buffer.next ? 0 : kNext) | (buffer.writable ? kWrite : 0);
    descriptors_.push_back(
        {address, buffer.length,
         static_cast<std::uint16_t>(flags ^ buffer.flip.value_or(0)),
         buffer.next.value_or(last ? 0 : descriptors_.size() + 1)});
  }
  if (chain.indirect) {
    make_indirect(queue, chain);
  }
  note_offer(queue, state_.rings[queue].add(bus_, descriptors_, chain.head,
                                            chain.jump.value_or(0)));
}

void Driver::note_offer(unsigned queue, Ring::Handle chain) {
  if (observer_ != nullptr) {
    observer_->offered(queue, state_.rings[queue], chain);
  }
}

void Driver::play(const Chain& chain) {
  const std::size_t copies =
      std::min<std::size_t>(1 + chain.repeat.value_or(0),
                            kMostDescriptorsAStep / chain.buffers.size());
  for (std::size_t i = 0; i < copies; ++i) {
    add_chain(chain.queue % device_.queues, chain);
  }
  if (!chain.hold) {
    play(Kick{chain.queue});
  }
}

void Driver::play(const Kick& kick) {
  transport_.kick(kick.queue % device_.queues);
}

void Driver::play(const Offer& offer) {
  const unsigned queue = offer.queue % device_.queues;
  note_offer(queue, state_.rings[queue].offer(bus_, offer.head));
  transport_.kick(queue);
}

void Driver::play(const Memory& memory) {
  write_ram(bus_, resolve(memory.at, memory.queue % device_.queues),
            memory.data);
}

void Driver::replace_ring(unsigned queue, const Ring::Setup& wanted) {
  const Ring::Setup setup = transport_.fit(queue, wanted);
  state_.rings[queue].clear(bus_);
  state_.rings[queue] = Ring(setup);
  state_.rings[queue].resume(bus_);
  if (observer_ != nullptr) {
    observer_->restarted(queue);
  }
  transport_.enable_queue(queue, setup);
}

void Driver::bring_up(const Negotiate& negotiate) {
  const std::uint64_t layout_feature =
      negotiate.ring == Negotiate::Ring::kPacked ? kFeatureRingPacked : 0;
  transport_.set_status(kAcknowledge | kDriver);
  const std::uint64_t features = transport_.set_features(
      (device_.features | layout_feature) ^ negotiate.flip.value_or(0));
  transport_.set_status(kAcknowledge | kDriver | kFeaturesOk);
  for (unsigned queue = 0; queue < device_.queues; ++queue) {
    replace_ring(
        queue, usual_setup(bus_.platform(), queue,
                           (features & kFeatureRingPacked) != 0,
                           negotiate.queue_size.value_or(device_.queue_size)));
  }
  transport_.set_status(kAcknowledge | kDriver | kFeaturesOk | kDriverOk);
}

void Driver::play(const Negotiate& negotiate) {
  transport_.set_status(0);
  bring_up(negotiate);
}

void Driver::play(const Queue& queue) {
  const unsigned index = queue.queue % device_.queues;
  Ring::Setup setup =
      usual_setup(bus_.platform(), index, state_.rings[index].setup().packed,
                  queue.size.value_or(device_.queue_size));
  const auto move = [&](GuestAddress& ring, const std::optional<Address>& to) {
    ring = to ? resolve(*to, index) : ring;
  };
  move(setup.descriptors, queue.descriptors);
  move(setup.available, queue.available);
  move(setup.used, queue.used);
  setup.first = transport_.can_resume() ? queue.index.value_or(0) : 0;
  if (queue.reset) {
    transport_.reset_queue(index);
  }
  replace_ring(index, setup);
}

void Driver::play(const Status& status) { transport_.set_status(status.value); }

void Driver::play(const Read& read) {
  const std::uint32_t value =
      transport_.read(read.space, read.offset, size_of(read.size));
  if (observer_ != nullptr) {
    observer_->register_read(value);
  }
}

void Driver::play(const Write& write) {
  transport_.write(write.space, write.offset, size_of(write.size), write.value);
}

void Driver::play(const Clock& clock) { bus_.advance_clock(clock.nanoseconds); }

void Driver::play(const Vectors& vectors) {
  transport_.set_vectors(
      vectors, device_.queues,
      vectors.at ? resolve(*vectors.at, 0) : bus_.platform().messages);
}

void Driver::play(const Host& host) {
  if (backends_ != nullptr) {
    backends_->act(host);
  }
}

}  // namespace ringside::proxy::virtio

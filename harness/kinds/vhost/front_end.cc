#include "harness/kinds/vhost/front_end.h"

#include <algorithm>
#include <utility>

#include "proxy/virtio/layout.h"

namespace ringside::vhost {
namespace {

namespace virtio = proxy::virtio;
namespace wire = proxy::vhost;
using wire::make_message;
using wire::Request;

constexpr wire::MemoryTable kTable =
    wire::memory_table(virtio::layout::kRamSize);
/// No backend is known to allow fewer than 32 entries.
constexpr std::uint16_t kSmallestLimit = 16;
constexpr std::uint16_t kUsualRing = 256;
constexpr std::size_t kConfigSize = 256;
/// These are the front end's to choose, and each needs more of it: a dirty log,
/// the protocol's extensions, and an IOMMU.
constexpr std::uint64_t kNotTheGuests =
    std::uint64_t{1} << 26 | wire::kFeatureProtocol | std::uint64_t{1} << 33;

/// A packed ring's has two positions, each with its wrap counter on top, which
/// is set in the first lap.
std::uint32_t base_of(const virtio::Ring::Setup& ring) {
  const std::uint32_t wrap = ring.first / ring.size % 2 == 0 ? 0x8000 : 0;
  return ring.packed ? (ring.first % ring.size | wrap) * 0x1'0001 : ring.first;
}

bool in_one_region(proxy::GuestAddress start, std::uint64_t size) {
  return std::any_of(
      std::begin(kTable.regions), std::end(kTable.regions), [&](auto& region) {
        return value_of(start) - region.guest <= region.size - size;
      });
}

/// QEMU starts no backend on a ring that it cannot map.
bool can_map(const virtio::Ring::Setup& ring) {
  return value_of(ring.descriptors) != 0 &&
         in_one_region(ring.descriptors, ring.size * virtio::kDescriptorSize) &&
         in_one_region(ring.available, 6 + 2 * ring.size) &&
         in_one_region(ring.used, 6 + 8 * ring.size);
}

/// Each queue has two events: its kick, and then its call.
Link::File first_file_of(const wire::Message& message) {
  using Kind = Link::File::Kind;
  switch (type_of(message.request).fds) {
    case wire::Fds::kMemory:
      return {Kind::kRam};
    case wire::Fds::kChannel:
      return {Kind::kChannel};
    case wire::Fds::kReturned:
      return {Kind::kReturned};
    case wire::Fds::kEvents:
      break;
  }
  const unsigned queue = message.payload.empty()
                             ? 0
                             : message.payload[0] % virtio::layout::kMostQueues;
  return {Kind::kEvent,
          static_cast<std::uint8_t>(
              2 * queue + (message.request == Request::kSetVringKick ? 0 : 1))};
}

}  // namespace

FrontEnd::FrontEnd(Link& link, GuestMemory& memory, Journal* journal,
                   const std::optional<Offer>& expected)
    : link_(link),
      memory_(memory),
      journal_(journal),
      state_{.offer = expected.value_or(Offer{})} {
  if (journal_ != nullptr) {
    journal_->actions.emplace_back(Journal::Connect{});
  }
  const auto ask = [&](Request request, std::uint64_t known) {
    if (!expected) {
      return ask_number(request);
    }
    tell({request});
    return state_.unheard.emplace_back(request, known).second;
  };
  state_.offer.features = ask(Request::kGetFeatures, state_.offer.features);
  if ((state_.offer.features & wire::kFeatureProtocol) != 0) {
    state_.offer.protocol_features =
        ask(Request::kGetProtocolFeatures, state_.offer.protocol_features);
    tell(make_message(Request::kSetProtocolFeatures,
                      state_.offer.protocol_features &
                          (wire::kProtocolMultiqueue | wire::kProtocolConfig)));
  }
  if ((state_.offer.protocol_features & wire::kProtocolMultiqueue) != 0) {
    state_.offer.queues =
        ask(Request::kGetQueueNum, state_.offer.queues.value_or(0));
  }
  tell({Request::kSetOwner});
}

std::uint16_t FrontEnd::find_largest_ring(std::uint16_t most) {
  for (std::uint32_t size = kSmallestLimit; size <= most; size *= 2) {
    tell(make_message(Request::kSetVringNum, wire::RingState{0, size}));
    ask_number(Request::kGetFeatures);
    if (lost()) {
      // One that refuses even the first minds something other than the size.
      return size == kSmallestLimit ? kLargestRing : size / 2;
    }
  }
  return kLargestRing;
}

void FrontEnd::tell(const wire::Message& message) {
  const Link::File first = first_file_of(message);
  Link::File files[wire::Message::kMostFds];
  for (unsigned i = 0; i < message.fds; ++i) {
    files[i] = first;
    files[i].number += first.kind == Link::File::Kind::kEvent ? i : 0;
  }
  connection_.send(message, std::span(files, message.fds));
  if (journal_ != nullptr) {
    journal_->actions.emplace_back(Journal::Send{message, first});
  }
}

proxy::Bytes FrontEnd::hear(Request request, std::size_t size) {
  for (const auto& [question, answer] : std::exchange(state_.unheard, {})) {
    if (proxy::load_le(hear_next(question, sizeof answer)) != answer) {
      state_.connection.lost = true;
    }
  }
  return hear_next(request, size);
}

proxy::Bytes FrontEnd::hear_next(Request request, std::size_t size) {
  if (journal_ != nullptr) {
    journal_->actions.emplace_back(Journal::AwaitReply{request});
  }
  return connection_.reply(request, size, state_.disturbed)
      .value_or(proxy::Bytes());
}

std::uint64_t FrontEnd::ask_number(Request request) {
  tell({request});
  return proxy::load_le(hear(request, sizeof(std::uint64_t)));
}

void FrontEnd::send(const wire::Message& message) {
  state_.disturbed = true;
  tell(message);
  if (message.request == Request::kGetFeatures) {
    hear(message.request, 0);
  }
  ask_number(Request::kGetFeatures);
}

std::uint32_t FrontEnd::read(virtio::Space space, std::uint16_t offset,
                             unsigned size) {
  const std::uint32_t end = offset + size;
  if (space != virtio::Space::kConfig || end > kConfigSize ||
      (state_.offer.protocol_features & wire::kProtocolConfig) == 0) {
    return 0;
  }
  // Backends that QEMU alone has tested heed no offset.
  wire::Message message =
      make_message(Request::kGetConfig, wire::ConfigHeader{0, end, 0});
  message.payload.resize(sizeof(wire::ConfigHeader) + end);
  tell(message);
  const proxy::Bytes reply = hear(Request::kGetConfig, 0);
  return reply.size() == message.payload.size()
             ? proxy::load_le(std::span(reply).last(size))
             : 0;
}

std::uint64_t FrontEnd::set_features(std::uint64_t features) {
  state_.features = features & state_.offer.features & ~kNotTheGuests;
  return state_.features;
}

virtio::Ring::Setup FrontEnd::fit(unsigned /*queue*/,
                                  const virtio::Ring::Setup& wanted) {
  virtio::Ring::Setup ring = wanted;
  ring.size =
      ring.size == 0 || ring.size > kLargestRing ? kUsualRing : ring.size;
  ring.size = std::min(ring.size, state_.largest_ring);
  return ring;
}

void FrontEnd::enable_queue(unsigned queue, const virtio::Ring::Setup& setup) {
  const bool was_started = state_.started;
  stop();
  state_.queues.resize(std::max<std::size_t>(state_.queues.size(), queue + 1));
  state_.queues[queue] = {setup, base_of(setup)};
  if (was_started) {
    start();
  }
}

void FrontEnd::set_status(std::uint8_t status) {
  (status & virtio::kDriverOk) != 0 ? start() : stop();
  if (status == 0) {
    state_.queues.clear();
  }
}

void FrontEnd::start() {
  if (state_.started || state_.queues.empty() ||
      !std::all_of(state_.queues.begin(), state_.queues.end(),
                   [](const Queue& queue) {
                     return queue.ring && can_map(*queue.ring);
                   })) {
    return;
  }
  memory_.settle();
  const std::uint64_t extended = state_.offer.features & wire::kFeatureProtocol;
  if (state_.sent_features != state_.features) {
    tell(make_message(Request::kSetFeatures, state_.features | extended));
  }
  if (!std::exchange(state_.sent_features, state_.features)) {
    tell(make_message(Request::kSetMemTable, kTable, kTable.count));
  }
  for (std::uint32_t index = 0; index < state_.queues.size(); ++index) {
    const auto& [ring, base] = state_.queues[index];
    tell(make_message(Request::kSetVringNum,
                      wire::RingState{index, ring->size}));
    tell(make_message(Request::kSetVringBase, wire::RingState{index, base}));
    tell(make_message(Request::kSetVringAddr,
                      wire::RingAddresses{
                          index, 0, wire::front_end_address(ring->descriptors),
                          wire::front_end_address(ring->used),
                          wire::front_end_address(ring->available)}));
    tell(make_message(Request::kSetVringKick, std::uint64_t{index}, 1));
    tell(make_message(Request::kSetVringCall, std::uint64_t{index}, 1));
    if (extended != 0) {
      tell(make_message(Request::kSetVringEnable, wire::RingState{index, 1}));
    }
  }
  ask_number(Request::kGetFeatures);
  state_.started = true;
}

void FrontEnd::stop() {
  if (!std::exchange(state_.started, false)) {
    return;
  }
  for (std::uint32_t index = 0; index < state_.queues.size(); ++index) {
    tell(make_message(Request::kGetVringBase, wire::RingState{index, 0}));
  }
  for (Queue& queue : state_.queues) {
    queue.base =
        proxy::load_le(hear(Request::kGetVringBase, sizeof(wire::RingState))) >>
        32;
  }
}

void FrontEnd::kick(unsigned queue) {
  memory_.settle();
  if (state_.started) {
    link_.signal(2 * queue);
    if (journal_ != nullptr) {
      journal_->actions.emplace_back(Journal::Signal{2 * queue});
    }
  }
}

}  // namespace ringside::vhost

#include "harness/kinds/virtio/dumps/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

namespace ringside::virtio_dump {
namespace {

constexpr std::uint64_t kFeatureEventIndex = std::uint64_t{1} << 29;

// Virtio 1.3, 2.7.8 and 2.8.14.
constexpr std::uint16_t kNoNotify = 1;
constexpr std::uint16_t kNotifyAtDescriptor = 2;
constexpr std::uint16_t kWrapBit = 0x8000;

/// What the device has written about notifications.
struct Wishes {
  bool muted = false;
  /// It wants to hear of the offer at this index, so it has seen all before.
  std::optional<std::uint16_t> next;
};

Wishes wishes_of(const Memory& memory, const DumpedDevice& device,
                 const wire::Ring::Setup& ring) {
  const auto word = [&](std::uint64_t offset) {
    return memory.load<std::uint16_t>(value_of(ring.used) + offset).value_or(0);
  };
  if (value_of(ring.used) == 0) {
    return {};
  }
  if (ring.packed) {
    const std::uint16_t position =
        (word(0) & ~kWrapBit) + ((word(0) & kWrapBit) != 0 ? 0 : ring.size);
    return {word(2) == kNoNotify, word(2) == kNotifyAtDescriptor
                                      ? std::optional(position)
                                      : std::nullopt};
  }
  const std::uint16_t event =
      word(wire::kRingEntries + ring.size * sizeof(wire::UsedElement));
  const bool uses_events = device.features
                               ? (*device.features & kFeatureEventIndex) != 0
                               : event != 0;
  return {word(0) == kNoNotify,
          uses_events ? std::optional(event) : std::nullopt};
}

Diagnosis of_requests(const Wishes& wishes, const Virtqueue& queue,
                      const QueueState& state) {
  const auto since_used = [&](std::uint32_t index) {
    const std::uint32_t round =
        queue.ring.packed ? 2U * queue.ring.size : 0x1'0000;
    return (index + round - state.used_index) % round;
  };
  // A packed ring's position has no lap in the monitor.
  const auto seen =
      queue.taken && !queue.ring.packed ? queue.taken : wishes.next;
  if (seen && since_used(*seen) != 0 &&
      since_used(*seen) <= since_used(state.available_index)) {
    return {"not-completed",
            "the device has taken requests and not completed them: it is busy "
            "or stuck, and no notification was lost"};
  }
  if (wishes.muted) {
    return {"not-completed",
            "the device has turned notifications off, as it does while it "
            "works or polls: it is busy or stuck, and none was lost"};
  }
  if (seen) {
    return {"not-notified",
            "the device shows no sign of having seen these requests, and waits "
            "to be notified: a notification was lost, or it stopped before "
            "saying that it had taken the first"};
  }
  return {"pending",
          "requests are waiting; with no event index, the rings do not show "
          "whether the device has seen them"};
}

}  // namespace

Diagnosis diagnose(const Memory& memory, const DumpedDevice& device,
                   const Virtqueue& queue, const QueueState& state) {
  if (!state.readable) {
    return {"unreadable", "the dump lacks its rings"};
  }
  if (state.jumped) {
    return {"malformed",
            fmt::format("an index has jumped: {} are on offer in a ring of {}",
                        static_cast<std::uint16_t>(state.available_index -
                                                   state.used_index),
                        queue.ring.size)};
  }
  if (const auto flawed = std::ranges::find_if(
          state.pending, [](auto& chain) { return !chain.flaw.empty(); });
      flawed != state.pending.end()) {
    return {"malformed", fmt::format("chain {} is malformed: {}", flawed->head,
                                     flawed->flaw)};
  }
  if (!std::ranges::all_of(state.pending, &PendingChain::waits_for_data)) {
    return of_requests(wishes_of(memory, device, queue.ring), queue, state);
  }
  if (state.unclaimed != 0) {
    return {"not-interrupted",
            fmt::format("the driver has yet to take back {} that the device "
                        "completed: if that lasts, an interrupt was lost",
                        state.unclaimed)};
  }
  return state.pending.empty()
             ? Diagnosis{"idle", "idle"}
             : Diagnosis{"receiving",
                         fmt::format("{} buffers wait for data, as is usual",
                                     state.pending.size())};
}

}  // namespace ringside::virtio_dump

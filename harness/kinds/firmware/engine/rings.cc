#include "harness/kinds/firmware/engine/rings.h"

#include <algorithm>

#include "harness/kinds/firmware/engine/core.h"

namespace ringside::firmware {
namespace {

using firmware_config::Ring;

/// A MAC drops what is shorter, so senders pad it.
constexpr std::uint32_t kShortestFrame = 60;
constexpr std::uint32_t kLongestFrame = 1514;
constexpr unsigned kMostSentAtOnce = 16;

bool is_near(std::optional<std::uint32_t> address, std::uint32_t other) {
  constexpr std::uint32_t kController = 0x1000;
  return !address || (*address ^ other) < kController;
}

}  // namespace

std::optional<RingPair> Rings::find(std::optional<std::uint32_t> near) const {
  const Peripherals::State& given = core_.peripherals().state;
  if (const auto& stated = core_.config().ring) {
    return core_.is_ram(given.recent.at(stated->address).value_or(0))
               ? std::optional(RingPair{*stated})
               : std::nullopt;
  }
  for (const Dma::Channel& channel : given.dma.channels) {
    if (channel.buffer != 0 && is_near(near, channel.address)) {
      if (auto rings =
              recognise_rings(core_, channel.address, channel.buffer)) {
        return rings;
      }
    }
  }
  return std::nullopt;
}

bool Rings::has_room_near(std::optional<std::uint32_t> address) {
  Feed& feed = core_.feed();
  if (!state.rings) {
    const firmware_config::Config& config = core_.config();
    if (config.function || config.inject || !feed.may_have_messages()) {
      return false;
    }
    const std::optional<RingPair> found = find(address);
    if (!found || !feed.open_messages()) {
      return false;
    }
    const auto start_of = [&](const Ring& ring) {
      const std::uint32_t first =
          core_.peripherals().state.recent.at(ring.address).value_or(0);
      return Place{first, first};
    };
    state = {found, start_of(found->receive),
             found->send ? start_of(*found->send) : Place()};
  }
  return is_near(address, state.rings->receive.address) &&
         is_ours(state.rings->receive, state.receiving);
}

bool Rings::is_ours(const Ring& ring, const Place& place) const {
  const auto word = core_.word_at(place.descriptor + ring.owner);
  return word && core_.is_ram(place.descriptor) && ring.is_ready(*word);
}

void Rings::hand_back(const Ring& ring, Place& place) {
  const std::uint32_t at = place.descriptor + ring.owner;
  const std::uint32_t word = core_.word_at(at).value_or(0) & ~ring.owner_mask;
  core_.store(at,
              proxy::bytes_of(word | (ring.ready != 0 ? 0 : ring.owner_mask)));
  if (ring.next) {
    place.descriptor = core_.word_at(place.descriptor + *ring.next).value_or(0);
  } else {
    const std::uint32_t next = place.descriptor + ring.stride;
    place.descriptor =
        next - place.first < ring.stride * ring.count ? next : place.first;
  }
}

void Rings::deliver(const Ring& ring) {
  const std::uint32_t room = std::min(ring.size - ring.trailer, kLongestFrame);
  const auto message = core_.feed().take_message(room);
  if (!message) {
    return;
  }
  const std::uint32_t descriptor = state.receiving.descriptor;
  const std::uint32_t buffer =
      ring.buffer_in(core_.word_at(descriptor + ring.buffer).value_or(0));
  const std::uint32_t size = std::min<std::size_t>(message->size(), room);
  const std::uint32_t length =
      std::min(std::max(size, kShortestFrame), room) + ring.trailer;
  core_.receive(buffer, *message, size);
  if (core_.is_ram(buffer)) {
    core_.store(buffer + size, proxy::Bytes(length - size));
  }
  const std::uint32_t old = core_.word_at(descriptor + ring.length).value_or(0);
  core_.store(descriptor + ring.length,
              proxy::bytes_of((old & ring.keeps) | ring.done |
                              length << ring.length_shift));
  hand_back(ring, state.receiving);
}

void Rings::receive() {
  if (has_room()) {
    deliver(state.rings->receive);
  }
}

void Rings::receive_for(std::uint32_t address) {
  if (has_room_near(address)) {
    deliver(state.rings->receive);
  }
}

void Rings::finish_sending() {
  for (unsigned i = 0;
       i < kMostSentAtOnce && state.rings && state.rings->send &&
       is_ours(*state.rings->send, state.sending);
       ++i) {
    hand_back(*state.rings->send, state.sending);
  }
}

void Rings::note_write(std::uint32_t address) {
  if (state.rings && address == state.rings->receive.address) {
    state = {};
  }
}

}  // namespace ringside::firmware

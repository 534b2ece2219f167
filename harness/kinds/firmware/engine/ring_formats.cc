#include "harness/kinds/firmware/engine/ring_formats.h"

#include <algorithm>

#include "harness/kinds/firmware/engine/core.h"

namespace ringside::firmware {
namespace {

using firmware_config::Ring;

constexpr std::uint32_t kMostDescriptors = 256;
constexpr std::uint32_t kStrides[] = {8, 16, 24, 32, 64};
constexpr std::uint32_t kLongestDescriptor = 32;
constexpr std::uint32_t kSmallestBuffer = 32;
constexpr std::uint32_t kTop = 1U << 31;

/// Bits of a word in a descriptor, or of a register near the ring's.
struct Bits {
  std::int32_t offset = 0;
  std::uint32_t mask = 0;
};

/// A controller whose descriptors we know.
struct Controller {
  /// The low nine bits of the address of the register that takes the ring.
  std::uint32_t place;
  /// Without what differs from ring to ring.
  Ring receive;
  /// Set if the descriptors are linked, and in the last one if they are not.
  Bits linked;
  Bits last;
  Bits size;
  bool size_is_in_register = false;
  /// What the bits of `size` are shifted right by.
  std::uint32_t size_shift = 0;

  std::int32_t send_register;
  Ring send;
  Bits last_sent;
  /// A register with the index of the last descriptor, in place of that.
  std::int32_t send_length_register = 0;
};

// An input's meaning depends on these, so a row is added and never changed.
constexpr Controller kControllers[] = {
    // Synopsys' DesignWare MAC 3, as in the STM32F1, F2, F4 and F7.
    {.place = 0x00c,
     .receive = {.buffer = 8,
                 .next = 12,
                 .length_shift = 16,
                 .done = 0x300,
                 .trailer = 4},
     .linked = {4, 1 << 14},
     .last = {4, 1 << 15},
     .size = {4, 0x1fff},
     .send_register = 4,
     .last_sent = {0, 1 << 21}},
    // Its Ethernet QoS, as in the STM32H5 and H7.
    {.place = 0x11c,
     .receive = {.owner = 12, .length = 12, .done = 0x3000'0000},
     .size = {-0x14, 0x7ffe},
     .size_is_in_register = true,
     .size_shift = 1,
     .send_register = -8,
     .send = {.owner = 12},
     .send_length_register = 0x10},
    // NXP's ENET, as in the Kinetis K6x and the i.MX RT.
    {.place = 0x180,
     .receive = {.buffer = 4, .keeps = 0x7000'0000, .done = 1 << 27},
     .last = {0, 1 << 29},
     .size = {8, 0x3ff0},
     .size_is_in_register = true,
     .send_register = 4,
     .last_sent = {0, 1 << 29}},
    // Cadence's GEM, as in the SAM E5x and E7x.
    {.place = 0x018,
     .receive = {.owner_mask = 1, .ready = 0, .length = 4, .done = 0xc000},
     .last = {0, 2},
     .size = {-8, 0xff'0000},
     .size_is_in_register = true,
     .size_shift = 10,
     .send_register = 4,
     .send = {.owner = 4, .ready = 0},
     .last_sent = {4, 1 << 30}},
};

class Recogniser {
 public:
  Recogniser(Core& core, std::uint32_t address, std::uint32_t first)
      : core_(core), address_(address), first_(first) {}

  [[nodiscard]] std::optional<RingPair> as(const Controller& known) const {
    Ring ring = known.receive;
    ring.address = address_;
    ring.size =
        ((known.size_is_in_register ? setting(known.size.offset)
                                    : word(first_ + known.size.offset)) &
         known.size.mask) >>
        known.size_shift;
    if (!has(first_, known.linked)) {
      ring.next.reset();
      measure(ring, known.last);
    }
    if (!is_armed(ring)) {
      return std::nullopt;
    }
    return RingPair{ring, send_ring(known, ring)};
  }

  /// Linked descriptors of any other kind. The top bit of a word says whose
  /// each is, and a frame's length takes the place of the buffer's size.
  [[nodiscard]] std::optional<RingPair> by_shape() const {
    Ring ring{.address = address_, .keeps = ~0x3fffU};
    const auto find = [](const auto& fits) -> std::optional<std::uint32_t> {
      for (std::uint32_t at = 0; at < kLongestDescriptor; at += 4) {
        if (fits(at)) {
          return at;
        }
      }
      return std::nullopt;
    };
    ring.next = find([&](std::uint32_t at) { return links_round(at); });
    if (!ring.next) {
      return std::nullopt;
    }
    const std::uint32_t second = word(first_ + *ring.next);
    const auto is_common = [&](std::uint32_t at) {
      return word(first_ + at) == word(second + at) &&
             !core_.is_ram(word(first_ + at));
    };
    // Firmware fills a buffer before it has it sent.
    const auto buffer = find([&](std::uint32_t at) {
      return at != ring.next && core_.is_ram(word(first_ + at)) &&
             core_.bytes_at(word(first_ + at), kSmallestBuffer) ==
                 proxy::Bytes(kSmallestBuffer);
    });
    const auto owner = find([&](std::uint32_t at) {
      return is_common(at) && (word(first_ + at) & kTop) != 0;
    });
    const auto length = find([&](std::uint32_t at) {
      return is_common(at) && (word(first_ + at) & 0x3fff) >= kSmallestBuffer;
    });
    if (!buffer || !owner || !length) {
      return std::nullopt;
    }
    ring.buffer = *buffer;
    ring.owner = *owner;
    ring.length = *length;
    ring.size = word(first_ + *length) & 0x3fff;
    return is_armed(ring) ? std::optional(RingPair{ring}) : std::nullopt;
  }

 private:
  [[nodiscard]] std::uint32_t word(std::uint32_t address) const {
    return core_.word_at(address).value_or(0);
  }

  [[nodiscard]] std::uint32_t setting(std::int32_t offset) const {
    return core_.peripherals().state.recent.at(address_ + offset).value_or(0);
  }

  [[nodiscard]] bool has(std::uint32_t descriptor, Bits bits) const {
    return (word(descriptor + bits.offset) & bits.mask) != 0;
  }

  [[nodiscard]] std::uint32_t buffer_of(const Ring& ring,
                                        std::uint32_t descriptor) const {
    return ring.buffer_in(word(descriptor + ring.buffer));
  }

  [[nodiscard]] bool awaits_frame(const Ring& ring,
                                  std::uint32_t descriptor) const {
    return ring.is_ready(word(descriptor + ring.owner)) &&
           core_.is_ram(buffer_of(ring, descriptor));
  }

  [[nodiscard]] bool links_round(std::uint32_t offset) const {
    std::uint32_t at = word(first_ + offset);
    std::uint32_t count = 1;
    for (; at != first_ && at % 4 == 0 && core_.is_ram(at) &&
           count < kMostDescriptors;
         ++count) {
      at = word(at + offset);
    }
    return at == first_ && count > 1;
  }

  /// Finds how far apart an array's descriptors are, and how many.
  void measure(Ring& ring, Bits last) const {
    for (const std::uint32_t stride : kStrides) {
      if (ring.stride == 0 && stride > std::max(ring.owner, ring.buffer) &&
          awaits_frame(ring, first_ + stride)) {
        ring.stride = stride;
      }
    }
    for (std::uint32_t at = first_;
         ring.stride != 0 && awaits_frame(ring, at) &&
         ring.count < kMostDescriptors;
         at += ring.stride) {
      ++ring.count;
      if (has(at, last)) {
        return;
      }
    }
    // The firmware has not come to the end yet.
    ring.count = last.mask == 0 ? ring.count : 0;
  }

  /// Whether the first two descriptors wait, with buffers that lie apart.
  [[nodiscard]] bool is_armed(const Ring& ring) const {
    if (ring.size < kSmallestBuffer ||
        (ring.next ? !links_round(*ring.next) : ring.count < 2)) {
      return false;
    }
    const std::uint32_t second =
        ring.next ? word(first_ + *ring.next) : first_ + ring.stride;
    const std::uint32_t gap = buffer_of(ring, first_) - buffer_of(ring, second);
    return awaits_frame(ring, first_) && awaits_frame(ring, second) &&
           std::min(gap, -gap) >= ring.size;
  }

  [[nodiscard]] std::optional<Ring> send_ring(const Controller& known,
                                              const Ring& receive) const {
    Ring ring = known.send;
    ring.address = address_ + known.send_register;
    ring.next = receive.next;
    ring.stride = receive.stride;
    const std::uint32_t first = setting(known.send_register);
    if (known.send_length_register != 0) {
      ring.count = setting(known.send_length_register) % kMostDescriptors + 1;
    }
    for (std::uint32_t i = 0;
         !ring.next && ring.count == 0 && i < kMostDescriptors; ++i) {
      ring.count = has(first + i * ring.stride, known.last_sent) ? i + 1 : 0;
    }
    return core_.is_ram(first) && (ring.next || ring.count != 0)
               ? std::optional(ring)
               : std::nullopt;
  }

  Core& core_;
  std::uint32_t address_;
  std::uint32_t first_;
};

}  // namespace

std::optional<RingPair> recognise_rings(Core& core, std::uint32_t address,
                                        std::uint32_t first) {
  const Recogniser recogniser(core, address, first);
  for (const Controller& known : kControllers) {
    // Linked descriptors say enough of themselves, whichever register has them.
    if (address % 0x200 == known.place || known.linked.mask != 0) {
      if (auto pair = recogniser.as(known);
          pair && (address % 0x200 == known.place || pair->receive.next)) {
        pair->send = address % 0x200 == known.place ? pair->send : std::nullopt;
        return pair;
      }
    }
  }
  return recogniser.by_shape();
}

}  // namespace ringside::firmware

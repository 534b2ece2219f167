#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "proxy/platform/bus.h"
#include "proxy/virtio/wire.h"

namespace ringside::proxy::virtio {

/// A descriptor of either layout.
struct Descriptor {
  GuestAddress address{};
  std::uint32_t length = 0;
  std::uint16_t flags = 0;
  /// For a split ring: a place in the same chain or table or, past its end, a
  /// raw index. A packed ring has no such field.
  std::uint16_t next = 0;
};

/// A descriptor as the device will find it.
struct FoundDescriptor {
  std::uint32_t index = 0;
  bool in_indirect_table = false;
  Descriptor descriptor;
};

/// The driver's side of one virtqueue, split or packed. It checks nothing, so
/// that it can be used wrongly, but it touches only memory that is RAM.
class Ring {
 public:
  struct Setup {
    bool packed = false;
    std::uint16_t size = 0;
    GuestAddress descriptors{};
    GuestAddress available{};
    GuestAddress used{};
    /// The position at which both sides start.
    std::uint16_t first = 0;
  };

  /// Where a chain starts, and the id under which it comes back.
  struct Handle {
    std::uint16_t start = 0;
    std::uint16_t id = 0;
  };

  explicit Ring(const Setup& setup)
      : setup_(setup),
        next_descriptor_(setup.packed ? setup.first : 0),
        next_available_(setup.packed ? 0 : setup.first),
        next_used_(setup.first) {}

  [[nodiscard]] const Setup& setup() const { return setup_; }
  [[nodiscard]] std::uint32_t next_descriptor() const {
    return next_descriptor_;
  }
  [[nodiscard]] std::uint32_t next_used() const { return next_used_; }

  /// Takes back what was made available or used in this ring's memory.
  void clear(Bus& bus) const;

  /// Writes the indices of a ring that does not start at 0.
  void resume(Bus& bus) const;

  void write_table(Bus& bus, GuestAddress table,
                   std::span<const Descriptor> descriptors) const;

  /// Makes a chain available, under `head` if that is given. `jump` moves the
  /// available index further.
  Handle add(Bus& bus, std::span<const Descriptor> chain,
             std::optional<std::uint16_t> head, std::uint16_t jump);

  /// Makes available a descriptor that is already in the table.
  Handle offer(Bus& bus, std::uint16_t head, std::uint16_t jump = 0);

  [[nodiscard]] bool outstanding() const {
    return next_used_ < (setup_.packed ? next_descriptor_ : next_available_);
  }

  /// The next chain that the device has handed back.
  std::optional<UsedElement> take_used(Bus& bus);

  std::vector<FoundDescriptor> walk(Bus& bus, std::uint16_t start) const;

 private:
  [[nodiscard]] std::uint32_t size() const;
  [[nodiscard]] GuestAddress slot(std::uint32_t position) const;
  /// The flag bits that make the packed descriptor at `position` available.
  [[nodiscard]] std::uint16_t available_bits(std::uint32_t position) const;

  Setup setup_;
  // Positions count up for ever; a ring index is one modulo the size.
  std::uint32_t next_descriptor_ = 0;
  std::uint32_t next_available_ = 0;
  std::uint32_t next_used_ = 0;
  /// Packed only: the number of descriptors in each chain, by its id's low
  /// byte.
  std::array<std::uint8_t, 256> chain_lengths_{};
};

/// Gives the 16 bytes at an address.
using LoadDescriptor = std::function<SplitDescriptor(GuestAddress)>;

/// Follows a chain through memory, up to its end or its first repeat.
std::vector<FoundDescriptor> walk_chain(const Ring::Setup& ring,
                                        std::uint16_t start,
                                        const LoadDescriptor& load);

/// Writes `data` if all of it lands in RAM.
void write_ram(Bus& bus, GuestAddress address, ByteView data);

}  // namespace ringside::proxy::virtio

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "proxy/bytes.h"

// Each step lists its fields once, in `fields`, for the two codecs and the
// mutator to visit. The order of fields, enumerators and alternatives, and each
// Usual, are part of the stored format: changing one needs a new version.

namespace ringside::proxy::virtio {

/// The values of a field that take one byte to store. Random bytes mostly
/// decode to these, which is what keeps them well-formed.
struct Usual {
  std::uint32_t count = 0;  ///< 0 to count - 1. None if 0.
};
/// Like Usual, for buffer lengths: 1 to 64, and 1 to 8 sectors.
struct UsualLength {};

struct Address {
  enum class Base : std::uint8_t {
    kZero,
    kEnd,      ///< The end of RAM. The offset counts backwards.
    kOutside,  ///< Where nothing is mapped.
    kDescriptors,
    kAvailable,
    kUsed,
    kBuffers,
    kCommon,
    kConfig,
    kNotify,
  };
  static constexpr std::array<std::string_view, 10> kNames = {
      "",     "end",     "outside", "descriptors", "available",
      "used", "buffers", "common",  "config",      "notify"};

  Base base = Base::kZero;
  std::uint64_t offset = 0;

  bool operator==(const Address&) const = default;
};

/// A set of the device's registers.
enum class Space : std::uint8_t {
  kCommon,
  kConfig,
  kIsr,
  kNotify,
  kMsix,
  kLegacy,
  kPci,
};
inline constexpr std::array<std::string_view, 7> kSpaceNames = {
    "common", "config", "isr", "notify", "msix", "legacy", "pci"};

enum class Width : std::uint8_t { k1, k2, k4 };
inline constexpr std::array<std::string_view, 3> kWidthNames = {"1", "2", "4"};

constexpr const auto& names_of(Space /*tag*/) { return kSpaceNames; }
constexpr const auto& names_of(Width /*tag*/) { return kWidthNames; }
constexpr unsigned size_of(Width width) {
  return 1U << static_cast<unsigned>(width);
}

/// One descriptor of a chain.
struct Buffer {
  bool writable = false;  ///< By the device. Stored with the chain.
  std::uint32_t length = 1;
  Bytes data;  ///< Written to its start beforehand, if that lies in RAM.
  std::optional<Address> at;
  /// Descriptor flags to invert.
  std::optional<std::uint16_t> flip;
  /// A place in this chain if it has so many; otherwise a raw index.
  std::optional<std::uint16_t> next;

  void fields(auto& visit) {
    visit("length", length, UsualLength{});
    visit("at", at);
    visit("flip", flip, Usual{8});
    visit("next", next, Usual{4});
    visit("data", data);
  }
  bool operator==(const Buffer&) const = default;
};

/// Makes a chain available, and kicks the queue.
struct Chain {
  static constexpr std::string_view kName = "chain";
  static constexpr std::size_t kMaxBuffers = 255;

  std::uint8_t queue = 0;  ///< Modulo the number of queues, as in every step.
  bool hold = false;       ///< No kick: it goes with the next one.
  /// Buffers from this one on go in an indirect table.
  std::optional<std::uint8_t> indirect;
  std::optional<Address> table_at;
  std::optional<std::uint32_t> table_length;
  std::optional<std::uint16_t> table_flip;
  /// What to publish as the head or buffer id, in place of the true one.
  std::optional<std::uint16_t> head;
  /// Added to the available index.
  std::optional<std::uint16_t> jump;
  /// Offers this many more copies before the kick.
  std::optional<std::uint8_t> repeat;
  std::vector<Buffer> buffers;

  void fields(auto& visit) {
    visit("queue", queue, Usual{240});
    visit("hold", hold);
    visit("indirect", indirect, Usual{2});
    visit("table-at", table_at);
    visit("table-length", table_length, Usual{80});
    visit("table-flip", table_flip, Usual{8});
    visit("head", head, Usual{8});
    visit("jump", jump, Usual{8});
    visit("repeat", repeat, Usual{4});
  }
  bool operator==(const Chain&) const = default;
};

struct Kick {
  static constexpr std::string_view kName = "kick";
  std::uint8_t queue = 0;

  void fields(auto& visit) { visit("queue", queue, Usual{240}); }
  bool operator==(const Kick&) const = default;
};

/// Makes a descriptor that is already in the table available, and kicks.
struct Offer {
  static constexpr std::string_view kName = "offer";
  std::uint8_t queue = 0;
  std::uint16_t head = 0;

  void fields(auto& visit) {
    visit("queue", queue, Usual{240});
    visit("head", head, Usual{4});
  }
  bool operator==(const Offer&) const = default;
};

/// Writes guest RAM. Rings are those of `queue`.
struct Memory {
  static constexpr std::string_view kName = "memory";
  std::uint8_t queue = 0;
  Address at;
  Bytes data;

  void fields(auto& visit) {
    visit("queue", queue, Usual{240});
    visit("at", at);
    visit("data", data);
  }
  bool operator==(const Memory&) const = default;
};

/// Resets the device and brings it up again, as a driver would.
struct Negotiate {
  static constexpr std::string_view kName = "negotiate";
  enum class Ring : std::uint8_t { kSplit, kPacked };
  static constexpr std::array<std::string_view, 2> kRingNames = {"split",
                                                                 "packed"};
  Ring ring = Ring::kSplit;
  /// Feature bits to invert from the target's usual ones.
  std::optional<std::uint64_t> flip;
  std::optional<std::uint16_t> queue_size;

  void fields(auto& visit) {
    visit("ring", ring);
    visit("flip", flip, Usual{});
    visit("queue-size", queue_size, Usual{17});
  }
  bool operator==(const Negotiate&) const = default;
};
constexpr const auto& names_of(Negotiate::Ring /*tag*/) {
  return Negotiate::kRingNames;
}

/// Whether a visitor of fields sees those that came with version 3.
constexpr bool sees_version_3(const auto& visit) {
  if constexpr (requires { visit.version; }) {
    return visit.version >= 3;
  }
  return true;
}

/// Sets one queue up again, perhaps with another size or its rings elsewhere.
struct Queue {
  static constexpr std::string_view kName = "queue";
  std::uint8_t queue = 0;
  bool reset = false;  ///< Reset the queue first.
  std::optional<std::uint16_t> size;
  std::optional<Address> descriptors;
  std::optional<Address> available;
  std::optional<Address> used;
  /// Where the ring starts, as after a migration. In a packed ring, it counts
  /// descriptors over two laps. Only a backend can be told.
  std::optional<std::uint16_t> index;

  void fields(auto& visit) {
    visit("queue", queue, Usual{240});
    visit("reset", reset);
    visit("size", size, Usual{17});
    visit("descriptors", descriptors);
    visit("available", available);
    visit("used", used);
    if (sees_version_3(visit)) {
      visit("index", index, Usual{});
    }
  }
  bool operator==(const Queue&) const = default;
};

/// Writes the device status. 0 resets the device.
struct Status {
  static constexpr std::string_view kName = "status";
  std::uint8_t value = 0;

  void fields(auto& visit) { visit("value", value, Usual{16}); }
  bool operator==(const Status&) const = default;
};

struct Read {
  static constexpr std::string_view kName = "read";
  Space space = Space::kCommon;
  std::uint16_t offset = 0;
  Width size = Width::k4;

  void fields(auto& visit) {
    visit("space", space);
    visit("offset", offset, Usual{240});
    visit("size", size);
  }
  bool operator==(const Read&) const = default;
};

struct Write {
  static constexpr std::string_view kName = "write";
  Space space = Space::kCommon;
  std::uint16_t offset = 0;
  Width size = Width::k4;
  std::uint32_t value = 0;

  void fields(auto& visit) {
    visit("space", space);
    visit("offset", offset, Usual{240});
    visit("size", size);
    visit("value", value, Usual{16});
  }
  bool operator==(const Write&) const = default;
};

struct Clock {
  static constexpr std::string_view kName = "clock";
  std::uint32_t nanoseconds = 0;

  void fields(auto& visit) { visit("ns", nanoseconds, Usual{}); }
  bool operator==(const Clock&) const = default;
};

/// Turns MSI-X on, with vector 0 for configuration and one for each queue.
struct Vectors {
  static constexpr std::string_view kName = "vectors";
  bool masked = false;
  /// One vector for everything.
  std::optional<std::uint16_t> shared;
  /// Where messages go, in place of the local APIC.
  std::optional<Address> at;

  void fields(auto& visit) {
    visit("masked", masked);
    visit("shared", shared, Usual{8});
    visit("at", at);
  }
  bool operator==(const Vectors&) const = default;
};

/// Something that the host does to the device's backend.
struct Host {
  static constexpr std::string_view kName = "host";
  enum class Action : std::uint8_t { kReceive, kLink, kStall, kFail, kMonitor };
  static constexpr std::array<std::string_view, 5> kActionNames = {
      "receive", "link", "stall", "fail", "monitor"};

  Action action = Action::kReceive;
  /// Which backend or monitor command, modulo their number.
  std::uint8_t index = 0;
  std::uint32_t value = 0;
  Bytes data;

  void fields(auto& visit) {
    visit("action", action);
    visit("index", index, Usual{16});
    visit("value", value, Usual{32});
    visit("data", data);
  }
  bool operator==(const Host&) const = default;
};
constexpr const auto& names_of(Host::Action /*tag*/) {
  return Host::kActionNames;
}

using Step = std::variant<Chain, Kick, Offer, Memory, Negotiate, Queue, Status,
                          Read, Write, Clock, Vectors, Host>;
using Steps = std::vector<Step>;

/// The kinds of step after these came with version 2.
inline constexpr std::size_t kKindsInVersion1 = 10;

inline constexpr std::size_t kMaxSteps = 256;
inline constexpr std::size_t kMaxDataSize = std::size_t{64} * 1024;

/// A default step of the variant's `index`th kind.
template <std::size_t Index = 0>
Step make_step(std::size_t index) {
  if constexpr (Index + 1 < std::variant_size_v<Step>) {
    if (index != Index) {
      return make_step<Index + 1>(index);
    }
  }
  return Step(std::in_place_index<Index>);
}

void visit_fields(Step& step, auto& visit) {
  std::visit([&](auto& kind) { kind.fields(visit); }, step);
}

inline bool resumes_ring(const Step& step) {
  const auto* queue = std::get_if<Queue>(&step);
  return queue != nullptr && queue->index;
}

inline std::string_view name_of(const Step& step) {
  return std::visit([](const auto& kind) { return kind.kName; }, step);
}

}  // namespace ringside::proxy::virtio

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "proxy/bytes.h"

// What a device has recorded. Readings and interrupts are its inputs, and alone
// decide a replay; the rest is description, and what it is compared with.

namespace ringside::proxy::recording {

/// The device came out of reset.
struct Start {
  bool operator==(const Start&) const = default;
};

/// A checksum of this much of its flash.
struct Build {
  std::uint32_t start = 0;
  std::uint32_t size = 0;
  std::uint32_t hash = 0;

  bool operator==(const Build&) const = default;
};

/// As in firmware/recorder/recorder.h.
enum class Role : std::uint8_t { kSensor = 4, kResult = 5, kInterrupt = 6 };

/// "sensor", "result" or "interrupt".
const char* name_of(Role role);

inline constexpr std::size_t kLongestName = 32;

struct Channel {
  Role role = Role::kSensor;
  std::uint8_t number = 0;
  /// Equal if there are no limits.
  std::int32_t least = 0;
  std::int32_t most = 0;
  std::string name;

  bool operator==(const Channel&) const = default;
};

struct Reading {
  std::uint8_t channel = 0;
  std::int32_t value = 0;

  bool operator==(const Reading&) const = default;
};

struct Result {
  std::uint8_t channel = 0;
  std::int32_t value = 0;

  bool operator==(const Result&) const = default;
};

/// Where an interrupt comes, after the input before it. With nothing set, that
/// is when the firmware next sleeps.
struct Place {
  /// Before this instruction.
  std::uint32_t pc = 0;
  std::optional<std::int32_t> progress;
  /// A hash of r0 to r7, for where those two leave a choice.
  std::uint32_t registers = 0;
  /// Without `pc`, this many blocks after `progress` is reached.
  std::uint32_t blocks = 0;

  [[nodiscard]] bool asleep() const {
    return pc == 0 && !progress && blocks == 0;
  }
  bool operator==(const Place&) const = default;
};

struct Interrupt {
  std::uint8_t exception = 0;
  Place place;

  bool operator==(const Interrupt&) const = default;
};

inline constexpr std::size_t kLongestMemory = 32;

/// Bytes that have changed since the last dump.
struct Memory {
  std::uint32_t address = 0;
  Bytes bytes;

  bool operator==(const Memory&) const = default;
};

/// The end of one, counted from 1 at each Start.
struct Cycle {
  std::uint32_t number = 0;
  /// Whether the Memory events so far are up to date.
  bool dumped = false;

  bool operator==(const Cycle&) const = default;
};

struct Gap {
  enum class Cause : std::uint8_t { kBufferFull, kLost, kJoinedLate };

  Cause cause = Cause::kLost;
  std::uint32_t frames = 0;

  bool operator==(const Gap&) const = default;
};

std::string describe(const Gap& gap);

/// An alternative's index is one less than its kind of frame.
using Body = std::variant<Start, Build, Channel, Reading, Result, Interrupt,
                          Memory, Cycle, Gap>;

struct Event {
  std::uint64_t microseconds = 0;
  Body body;

  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&body);
  }
  template <typename Kind>
  Kind* as() {
    return std::get_if<Kind>(&body);
  }
  [[nodiscard]] bool is_input() const {
    return as<Reading>() != nullptr || as<Interrupt>() != nullptr;
  }
  /// Whether it is an interrupt that ends a sleep.
  [[nodiscard]] bool wakes() const {
    return as<Interrupt>() != nullptr && as<Interrupt>()->place.asleep();
  }
  bool operator==(const Event&) const = default;
};

using Events = std::vector<Event>;

/// Gives the next event at each call, and nothing from the end on.
using Source = std::function<std::optional<Event>()>;

/// A copy of the result goes on from the same event by itself.
Source source_of(Events events);

/// "1.200000"
std::string seconds_text(std::uint64_t microseconds);

/// Keeps time from going back, by moving all that follows a jump.
class Timeline {
 public:
  std::uint64_t place(std::uint64_t microseconds) {
    shift_ += last_ - std::min(last_, microseconds + shift_);
    return last_ = microseconds + shift_;
  }

 private:
  std::uint64_t shift_ = 0;
  std::uint64_t last_ = 0;
};

/// The channels that have been declared so far.
class Channels {
 public:
  /// Passes over any other event.
  void note(const Event& event);

  /// Its number, for one that has not been declared.
  [[nodiscard]] std::string name(Role role, std::uint8_t number) const;
  /// The reverse, in either case.
  [[nodiscard]] std::optional<std::uint8_t> number(Role role,
                                                   std::string_view name) const;
  [[nodiscard]] const Channel* find(Role role, std::uint8_t number) const;
  [[nodiscard]] std::vector<Channel> all(Role role) const;

 private:
  std::map<std::pair<Role, std::uint8_t>, Channel> channels_;
};

/// The recorder's hash, of flash and of registers.
std::uint32_t mix(std::span<const std::uint32_t> words);

}  // namespace ringside::proxy::recording

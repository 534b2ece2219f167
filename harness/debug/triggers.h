#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ringside::debug {

/// Something that passes between a target and the world.
struct Event {
  enum class Kind { kSyscall, kRead, kWrite, kDma, kInterrupt };

  Kind kind = Kind::kSyscall;
  /// A system call's or an interrupt's number, or an address.
  std::uint64_t number = 0;
  std::uint64_t size = 1;
  std::string text;
  std::uint64_t ticks = 0;
};

inline constexpr std::string_view kEventNames[] = {"syscall", "read", "write",
                                                   "dma", "interrupt"};

/// A set of Event::Kind.
using EventKinds = std::bitset<std::size(kEventNames)>;

struct Condition {
  enum class Kind { kAddress, kStore, kLoad, kEvent };

  int id = 0;
  Kind kind = Kind::kAddress;
  /// The addresses, or the events' numbers, that it is about.
  std::uint64_t first = 0;
  std::uint64_t last = ~std::uint64_t{0};
  EventKinds events;
  /// Debuggee::program() of when it was set.
  std::uint64_t program = 0;
};

/// What a run looks out for, and what it has seen.
class Triggers {
 public:
  static constexpr std::size_t kMostEvents = 10'000;

  Triggers() = default;
  explicit Triggers(std::vector<Condition> conditions, EventKinds traced = {});

  [[nodiscard]] const std::vector<Condition>& conditions() const {
    return conditions_;
  }
  /// Whether such an event is worth describing.
  [[nodiscard]] bool wants(Event::Kind kind) const {
    return wanted_[static_cast<std::size_t>(kind)];
  }

  /// The instruction at `address` is next.
  void reach(std::uint64_t address) {
    if (maybe_watched_[address % maybe_watched_.size()]) {
      touch(Condition::Kind::kAddress, address, 1);
    }
  }
  void touch(Condition::Kind kind, std::uint64_t address, std::uint64_t size);
  /// Fires the conditions on such an event, and traces it.
  void match(const Event& event);
  void record(Event event);
  void see(Event event) {
    match(event);
    record(std::move(event));
  }
  void fire(const Condition& condition);

  /// The conditions that have fired. Whoever acts on them clears it.
  std::vector<Condition> fired;
  /// The event that fired last.
  std::string cause;
  /// The first kMostEvents of those that are traced, and how many more came.
  std::vector<Event> trace;
  std::uint64_t untraced = 0;

 private:
  std::vector<Condition> conditions_;
  EventKinds traced_;
  EventKinds wanted_;
  std::bitset<4096> maybe_watched_;
};

}  // namespace ringside::debug

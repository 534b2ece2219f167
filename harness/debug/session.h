#pragma once

#include <map>
#include <optional>
#include <string>

#include "harness/debug/processor.h"
#include "harness/debug/tree.h"

namespace ringside::debug {

/// A breakpoint, a watchpoint, a stop on an event, or a `fork when`.
struct Point {
  Condition condition;
  std::string text;
  /// An expression that must not be 0, if there is one.
  std::string guard;
  bool forks = false;
  /// Whether a store counts only if the bytes then differ from `seen`.
  bool on_change = false;
  proxy::Bytes seen;
};

/// All that the commands work on. Its methods throw UserError.
struct Session {
  explicit Session(Debuggee& target) : debuggee(target) {}

  [[nodiscard]] const Convention& convention() const {
    return convention_of(debuggee.processor());
  }
  /// For commands that need instructions.
  void need_processor(std::string_view command) const;

  std::uint64_t evaluate(std::string_view expression);
  /// A symbol's size, if `expression` is nothing but a symbol that has one.
  std::optional<std::uint64_t> size_of(std::string_view expression);
  /// `name` may also be "pc" or "sp" on any processor.
  Register find_register(std::string_view name);
  std::uint64_t value_of(const char* name) { return find_register(name).value; }

  proxy::Bytes read(std::uint64_t address, std::uint64_t size);
  void write(std::uint64_t address, proxy::ByteView bytes);
  /// The symbol at `address`, or else its area.
  image::Location locate(std::uint64_t address);

  /// Comes before each command that moves.
  void leave_stop();

  Debuggee& debuggee;
  Timeline timeline{debuggee};
  Tree tree{debuggee, timeline};
  std::map<int, Point> points;
  int last_point = 0;
  EventKinds traced;
  /// Of the last `call`.
  std::uint64_t result = 0;
  /// For showing what has changed: the last stop, and pages as they were there.
  std::optional<Timeline::Place> last_stop;
  std::map<std::uint64_t, proxy::Bytes> last_stop_pages;
};

}  // namespace ringside::debug

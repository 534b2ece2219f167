#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "harness/kinds/firmware/engine/core.h"
#include "harness/kinds/firmware/engine/heap.h"

namespace ringside::firmware {

/// Finds the store behind a crash, and the memory errors that cause none: a
/// jump through an overwritten pointer, and misuse of the heap.
class Checker final : private Tracer {
 public:
  /// The code that made a store: its block, and the link register then.
  struct Writer {
    std::uint32_t block = 0;
    std::uint32_t link = 0;
  };

  struct Violation {
    std::string what;
    Writer by;
    std::string detail;
    /// A block of the function whose return address it was, or 0.
    std::uint32_t victim = 0;
  };

  /// What is known of a word of RAM that the run has written.
  struct Word {
    /// The pointer that it held before `by` wrote over it.
    std::uint32_t was = 0;
    Writer by;
    std::uint32_t pushed_by = 0;
    bool holds_return = false;
    /// It was pushed from r7, and points into the stack just above itself.
    bool holds_frame = false;
    bool overwritten = false;
    bool in_parts = false;
    bool ever_set = false;
  };

  /// A load of an overwritten word.
  struct Taint {
    std::uint32_t address = 0;
    std::uint32_t value = 0;
    std::uint64_t when = 0;
    Word word;
    /// The word that was last loaded through it, as from a table of methods.
    std::optional<std::uint32_t> led_to;
  };

  /// Stores of one block, each after the last.
  struct Sweep {
    std::uint32_t next = 0;
    std::uint32_t visits = 0;
    std::uint64_t when = 0;
  };

  struct State {
    std::unordered_map<std::uint32_t, Word> words;
    std::unordered_map<std::uint32_t, Sweep> sweeps;
    std::array<Taint, 8> taints;
    std::size_t taint_count = 0;
    /// The address of the last word that was overwritten in a handler while it
    /// held what may be an exception's return address, or 0.
    std::uint32_t resumption = 0;
    /// The last odd word that was loaded from the top of the stack: where it
    /// lay, and what it was.
    std::uint32_t popped_at = 0;
    std::uint32_t popped = 0;
    std::uint32_t block = 0;
    std::uint64_t blocks = 0;
    /// The last word that was loaded as 0 had been something else.
    bool null_was_set = false;
    Heap::State heap;
    std::optional<Violation> violation;
  };

  explicit Checker(Core& core) : core_(core), heap_(core.image().symbols) {}

  void begin(proxy::firmware::Checks checks);
  [[nodiscard]] const std::optional<State>& state() const { return state_; }
  void restore(const std::optional<State>& state);

  /// It pauses the core at the first.
  [[nodiscard]] const Violation* violation() const {
    return state_ && state_->violation ? &*state_->violation : nullptr;
  }
  /// The store that made the pointer by which the firmware just went to
  /// `address`, if that store overwrote a good one.
  [[nodiscard]] std::optional<Violation> blame(std::uint32_t address) const;
  /// After a null pointer: whether the run had set it, and cleared it again.
  [[nodiscard]] bool null_was_set() const {
    return state_ && state_->null_was_set;
  }

 private:
  void block(std::uint32_t address) override;
  void loaded(std::uint32_t address, unsigned size,
              std::uint32_t value) override;
  void storing(std::uint32_t address, unsigned size,
               std::uint32_t value) override;

  void check_resumption(std::uint32_t block);
  void check_frame(std::uint32_t address);
  void report(std::optional<Heap::Misuse> misuse);
  [[nodiscard]] bool is_pointer(std::uint32_t value) const;
  bool is_entry(std::uint32_t pointer);
  [[nodiscard]] bool follows_call(std::uint32_t pointer) const;

  Core& core_;
  Heap heap_;
  std::optional<State> state_;
  /// The code addresses that the image holds, or names as functions.
  std::unordered_set<std::uint32_t> entries_;
};

}  // namespace ringside::firmware

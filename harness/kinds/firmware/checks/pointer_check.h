#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "harness/kinds/firmware/checks/check.h"
#include "harness/kinds/firmware/checks/program.h"

namespace ringside::firmware {

/// What `Checks::kPointers` means: a jump or a fault through an overwritten
/// pointer, and misuse of the heap. It goes by blocks and values alone. The
/// titles of stored findings depend on each of its rules.
class PointerCheck final : public Check {
 public:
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
    std::uint32_t exception = 0;
    Heap::State heap;
  };

  PointerCheck(Core& core, const Program& program)
      : core_(core), program_(program) {}

  [[nodiscard]] std::unique_ptr<Check> clone() const override {
    return std::make_unique<PointerCheck>(*this);
  }
  [[nodiscard]] std::size_t bytes() const override {
    return state_.words.size() * 2 * sizeof(Word);
  }
  [[nodiscard]] std::optional<Violation> blame(
      std::uint32_t address) const override;

 private:
  void block(std::uint32_t address) override;
  void loaded(std::uint32_t address, unsigned size,
              std::uint32_t value) override;
  void storing(std::uint32_t address, unsigned size,
               std::uint32_t value) override;

  void check_resumption(std::uint32_t block);
  void check_frame(std::uint32_t address);
  void report(std::optional<Heap::Misuse> misuse);

  Core& core_;
  const Program& program_;
  State state_;
};

}  // namespace ringside::firmware

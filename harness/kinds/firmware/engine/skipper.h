#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "harness/kinds/firmware/engine/core.h"

namespace ringside::firmware {

/// Gets through delays without running them. It watches three rounds of a loop,
/// or of a timer's handler. If each changed the same values by the same steps,
/// it takes as many steps at once as leave every comparison as it is.
class Skipper final : private Tracer {
 public:
  struct Value {
    /// A store's address and size, or the block and place of a comparison.
    std::uint64_t where = 0;
    std::uint32_t a = 0;
    std::uint32_t b = 0;
  };

  struct Round {
    std::array<std::uint32_t, 15> registers{};
    /// Of the blocks that ran, and the addresses that they read.
    std::uint64_t path = 0;
    std::vector<Value> stores;
    std::vector<Value> comparisons;
    /// Those of the code that the handler interrupts.
    std::vector<Value> waits;
  };

  enum class Watching { kNothing, kLoop, kHandler };

  struct State {
    std::uint64_t data_reads = 0;
    /// When to look at a loop next, and how long to leave after that.
    std::uint64_t next_look = 0;
    std::uint32_t gap = 0;
    std::uint32_t waits = 0;
    /// How many looks in a row have found no delay with an end in sight.
    std::uint32_t misses = 0;
    /// The ticks to skip where nothing says how many are waited for.
    std::uint32_t guess = 0;

    Watching watching = Watching::kNothing;
    std::uint64_t began = 0;
    std::uint64_t watched_reads = 0;
    std::uint32_t head = 0;  ///< The loop's first block, or the exception.
    std::uint32_t wanted = 0;
    std::uint32_t block = 0;
    std::uint32_t place = 0;  ///< Of the next comparison in the block.
    std::uint32_t blocks = 0;
    std::uint32_t rounds_seen = 0;
    bool in_handler = false;
    bool finished = false;
    bool skipped = false;
    bool guessed = false;
    std::vector<Round> rounds;
  };

  explicit Skipper(Core& core) : core_(core) {}

  void begin();
  void restore(const State& state);
  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] bool busy() const {
    return state_.watching != Watching::kNothing;
  }
  [[nodiscard]] std::optional<std::uint64_t> slice() const;

  /// After each slice. True if it has skipped, or raised an exception.
  bool tend(bool waiting);
  /// The exception, which has just been raised, is to come `times` times.
  void repeat(std::uint16_t exception, std::uint32_t times);

 private:
  void block(std::uint32_t address) override;
  void compared(std::uint32_t a, std::uint32_t b) override;
  void loaded(std::uint32_t address, unsigned size,
              std::uint32_t value) override;
  void storing(std::uint32_t address, unsigned size,
               std::uint32_t value) override;

  void watch(Watching what, std::uint32_t head, std::uint32_t wanted);
  bool stop_watching();
  bool watch_ticks();
  void drop_rounds(std::size_t count);
  void next_round();
  bool try_to_skip();
  void finish();
  /// Null while nothing is being recorded.
  Round* current();

  Core& core_;
  State state_;
  /// Empty, but with their room: allocating it costs a twentieth of a run.
  std::vector<Round> spare_;
};

}  // namespace ringside::firmware

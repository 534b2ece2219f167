#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "harness/kinds/firmware/engine/core.h"

namespace ringside::firmware {

/// Raises the generic machine's interrupts: as the input's schedule says where
/// it has one, and otherwise at the target's interval.
class Interrupts {
 public:
  struct State {
    std::uint64_t next = 0;  ///< In blocks of time.
    std::uint32_t turn = 0;
    /// The machine's count of blocks when one was last raised in this run.
    std::optional<std::uint64_t> last_raised;

    bool scheduled = false;
    proxy::firmware::Event event{};
    std::uint32_t left = 0;  ///< How many more times `event` comes.
    std::uint64_t due = 0;   ///< In blocks that have run.
    std::uint64_t data_reads = 0;
  };

  /// An exception that is to come so often that it is worth skipping.
  struct Burst {
    std::uint16_t exception = 0;
    std::uint32_t times = 0;
  };

  explicit Interrupts(Core& core) : core_(core) {}

  void begin();
  /// The most blocks that may run before the next look.
  [[nodiscard]] std::optional<std::uint64_t> slice() const;

  /// Lists those that may be raised now, or none. True if there are any.
  bool find_ready(bool look = true);
  /// One of those that were listed.
  void raise_one();
  /// Takes the schedule's next event, or lets it happen, if it is time to.
  Burst follow_schedule(bool waiting);
  /// Whether the schedule has something in hand that could end a wait.
  [[nodiscard]] bool pending() const { return state.left != 0; }

  State state;

 private:
  void raise(std::uint16_t exception);
  bool take_event();
  std::optional<std::uint16_t> choose();

  Core& core_;
  std::vector<std::uint16_t> ready_;
};

}  // namespace ringside::firmware

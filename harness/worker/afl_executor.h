#pragma once

#include <chrono>
#include <span>

#include "harness/prefix/tree.h"
#include "harness/support/fd.h"
#include "harness/target/blueprint.h"
#include "harness/worker/counters.h"
#include "harness/worker/novelty.h"

namespace ringside::worker {

/// Runs inputs into AFL++'s map, and keeps a campaign at speed when many of
/// them are slow.
class AflExecutor {
 public:
  using Clock = std::chrono::steady_clock;

  /// `log`, if open, gets each input after its length in four bytes.
  AflExecutor(const proxy::Codec& format, target::Target& target,
              std::span<std::uint8_t> map, Counters& counters,
              std::size_t prefix_budget, support::Fd log);

  /// Runs a file in any accepted form into the map, which must be clear.
  /// Returns the signal to report, or 0.
  int execute(proxy::ByteView file, bool is_seed = false);
  /// The same, but its edges are not counted until afl-fuzz runs it.
  int execute_mutant(proxy::ByteView file);

  [[nodiscard]] std::span<std::uint8_t> map() const { return map_; }
  [[nodiscard]] std::uint64_t count() const {
    return counters_.executions.get();
  }
  [[nodiscard]] Clock::time_point last_end() const { return charged_; }
  [[nodiscard]] bool cuts_pay() const { return tree_ && tree_->cuts_pay(); }

 private:
  target::Outcome run(proxy::ByteView input, target::Patience patience);
  target::Outcome look_into_slow_input(proxy::ByteView input);
  /// Adds the time since the last call to `count`.
  void charge(Counters::Count& count);
  void clear_map();
  void count_edges();
  void publish();

  const proxy::Codec& format_;
  target::Target& target_;
  std::span<std::uint8_t> map_;
  Counters& counters_;
  std::optional<prefix::Tree> tree_;
  support::Fd log_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point charged_ = started_;
  Clock::duration patience_spent_{};
  /// The edges of the slow inputs that were run to their end.
  std::vector<bool> slow_edges_;
  /// Has seen the runs that afl-fuzz asked for, to count their edges.
  Novelty reached_;
};

}  // namespace ringside::worker

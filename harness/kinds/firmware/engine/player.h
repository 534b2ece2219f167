#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "harness/kinds/firmware/engine/engine.h"

namespace ringside::firmware {

/// Starts inputs from the right place, with the target's limits.
class Player {
 public:
  /// The core must be at reset.
  explicit Player(Core& machine)
      : core(machine), engine(machine), at_reset_(engine.save()) {}

  void to_reset() { engine.restore(at_reset_); }
  void to_start() { engine.restore(*start_); }
  /// Makes this point the snapshot after boot.
  void mark_start() {
    core.feed().load({});
    core.serial_output.clear();
    start_ = engine.save();
  }

  /// Makes this point what inputs that ask for reset start from.
  void mark_reset() {
    core.feed().load({});
    at_reset_ = engine.save();
  }

  void set_map(std::span<std::uint8_t> counters) {
    map = counters;
    core.machine().set_map(map);
  }
  void clear_map() { std::fill(map.begin(), map.end(), 0); }

  [[nodiscard]] Engine::Plan plan(target::Patience patience) const {
    const firmware_config::Limits& limits = core.config().limits;
    return {patience, limits.blocks, limits.interrupts};
  }

  /// Starts the input that is loaded, from here unless it asks for reset.
  void begin() {
    if (core.feed().input().from_reset) {
      to_reset();
    }
    engine.begin();
  }

  /// Goes on from `saved` with the input that is loaded, or else starts it.
  void rewind(const Engine::Saved* saved) {
    if (saved != nullptr) {
      engine.restore(*saved);
    } else {
      core.feed().input().from_reset ? to_reset() : to_start();
      engine.begin();
    }
  }

  /// Tells when a run has gone far enough to be worth saving again.
  class Steps {
   public:
    explicit Steps(const Player& player) : counts_(player.engine.counts()) {}
    bool take() { return std::exchange(last_, now()) != now(); }

   private:
    [[nodiscard]] std::uint64_t now() const {
      return counts_.blocks() / Feed::kBlocksAStep;
    }
    const Engine::RunCounts& counts_;
    std::uint64_t last_ = now();
  };

  /// What the run has cost so far, as the blocks that would take as long.
  [[nodiscard]] std::uint64_t effort() const {
    constexpr std::uint64_t kException = 64;
    constexpr std::uint64_t kRead = 6;
    const Engine::RunCounts& run = engine.counts();
    return run.blocks() +
           kException * (run.now.exceptions - run.start.exceptions) +
           kRead * (run.now.device_reads - run.start.device_reads);
  }

  /// On the generic machine.
  [[nodiscard]] bool can_share_prefix() const {
    return core.feed().has_position(engine.counts().blocks());
  }

  /// Runs `input` whole, with a clear map.
  Ending replay(proxy::firmware::Streams input, const Engine::Plan& how) {
    input.from_reset ? to_reset() : to_start();
    clear_map();
    core.feed().load(std::move(input));
    return engine.run(how);
  }

  Core& core;
  Engine engine;
  std::span<std::uint8_t> map;

 private:
  Engine::Saved at_reset_;
  std::optional<Engine::Saved> start_;
};

}  // namespace ringside::firmware

#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "harness/kinds/firmware/engine/checker.h"
#include "harness/kinds/firmware/engine/core.h"
#include "harness/kinds/firmware/engine/interrupts.h"
#include "harness/kinds/firmware/engine/loop_watch.h"
#include "harness/kinds/firmware/engine/skipper.h"

namespace ringside::firmware {

/// Why a run ended.
enum class Ending {
  // No finding.
  kInputUsed,
  kResetRequested,
  kExitPoint,
  kLimit,
  kSlowWork,  ///< Long past the limit, but still making progress.
  kStopped,   ///< Where the caller or the input asked.
  kQuiet,     ///< It took no input for as long as the caller allows.
  kHalted,    ///< By a debugger. `resume` goes on.
  kAbandoned,
  // Hangs.
  kEndlessLoop,
  kEndlessSleep,
  // Crashes.
  kFault,
  kLockup,
  kStackOverflow,
  kNotExecutable,
  kFailurePoint,
  kCheckFailed,
  kEmulatorFault,
};

constexpr bool is_hang(Ending ending) {
  return ending == Ending::kEndlessLoop || ending == Ending::kEndlessSleep;
}
constexpr bool is_crash(Ending ending) { return ending >= Ending::kFault; }

/// Nothing while the watch goes on.
constexpr std::optional<Ending> ending_of(LoopWatch::Verdict verdict) {
  if (verdict == LoopWatch::Verdict::kUndecided) {
    return std::nullopt;
  }
  return verdict == LoopWatch::Verdict::kEndless ? Ending::kEndlessLoop
                                                 : Ending::kSlowWork;
}

/// Runs a Core, in slices: raises its interrupts, skips the time in which it
/// waits, follows the target's hooks, and decides when it is done or hung.
class Engine {
 public:
  struct Plan {
    target::Patience patience = target::Patience::kFull;
    std::uint64_t blocks = 0;
    std::uint64_t wakeups = 0;
    /// Stop when the machine has run this many blocks in all, before or after
    /// it is given the interrupt that is due then.
    std::optional<std::uint64_t> until_block;
    bool with_interrupt = false;
    bool until_snapshot_point = false;
    /// End with kQuiet, and not at the limits, if it takes no more input.
    bool until_quiet = false;
    /// But not within this many blocks of the start.
    std::uint64_t quiet_after = 0;
    /// For a board: its input, and how long to go on once that has been taken
    /// and the port is silent, in blocks of time.
    proxy::ByteView serial;
    std::uint64_t linger = 0;
    /// Called between slices, where the engine can be saved. True stops it.
    std::function<bool()> between_slices;
  };

  /// What a run has done so far.
  struct RunCounts {
    LibqemuProgress start{};
    LibqemuProgress now{};
    std::uint64_t wakeups = 0;

    /// The last sign of life: input taken, an output driven, sleep, or
    /// another idle loop.
    std::uint64_t life_blocks = 0;
    std::uint64_t life_wakeups = 0;
    std::uint64_t reads = 0;
    std::uint64_t idle_state = 0;
    std::uint32_t outputs = 0;
    std::uint32_t thread_outputs = 0;
    /// The same for input alone.
    std::uint64_t fed_blocks = 0;
    std::uint64_t fed_wakeups = 0;
    /// How often since then it was found in a branch to itself.
    std::uint64_t parked = 0;
    std::uint32_t free_reads = 0;  ///< At the last wait.
    /// Up to the slice in which a message's first byte was read.
    std::uint64_t blocks_before_message = 0;

    std::size_t sent = 0;
    std::size_t heard = 0;
    std::uint64_t serial_time = 0;  ///< When a byte last went either way.
    bool halted = false;

    [[nodiscard]] std::uint64_t blocks() const {
      return now.blocks - start.blocks;
    }
    void saw_life() {
      life_blocks = blocks();
      life_wakeups = wakeups;
    }
  };

  /// Between runs, or between two slices of one.
  struct Saved {
    Core::Saved core;
    RunCounts watch;
    Interrupts::State interrupts;
    Skipper::State skipper;
    std::optional<Checker::State> checker;
    std::optional<LoopWatch::State> loop;
  };

  explicit Engine(Core& core)
      : core_(core),
        interrupts_(core),
        skipper_(core),
        checker_(core),
        loop_(core) {}

  /// Starts a run of the input that the core's feed holds.
  void begin();
  /// Goes on with the run that was begun, or restored.
  Ending resume(const Plan& plan);
  Ending run(const Plan& plan) {
    begin();
    return resume(plan);
  }

  [[nodiscard]] const RunCounts& counts() const { return counts_; }
  [[nodiscard]] const Checker& checker() const { return checker_; }
  /// The hook that ended the run, if one did.
  [[nodiscard]] const firmware_config::Hook* hook() const { return hook_; }
  /// The machine's count of blocks when an interrupt was last raised in this
  /// run.
  [[nodiscard]] std::optional<std::uint64_t> last_raised() const {
    return interrupts_.state.last_raised;
  }

  Saved save();
  void restore(const Saved& saved);

 private:
  [[nodiscard]] bool skips_delays() const {
    return !core_.feed().input().plain;
  }
  [[nodiscard]] std::uint64_t slice(const Plan& plan) const;
  [[nodiscard]] bool should_stop(const Plan& plan) const;
  std::optional<Ending> after_slice(const Plan& plan, LibqemuEvent event);
  std::optional<Ending> at_stop(const Plan& plan);
  /// `otherwise` is the ending if there is no stand-in for that place.
  std::optional<Ending> stand_in(std::uint32_t address, Ending otherwise);
  std::optional<Ending> tend_board(const Plan& plan, LibqemuEvent event);
  std::optional<Ending> tend_generic(const Plan& plan, LibqemuEvent event,
                                     bool polling);
  void note_wait(bool asleep);
  void note_outputs(LibqemuEvent event);
  /// Skips `until` blocks of time, or to the next timer if that is sooner.
  /// False if it was.
  bool skip_to(std::optional<std::uint64_t> until);
  std::optional<Ending> wait(const Plan& plan, bool asleep);
  std::optional<Ending> check_limits(const Plan& plan);

  Core& core_;
  RunCounts counts_;
  Interrupts interrupts_;
  Skipper skipper_;
  Checker checker_;
  LoopWatch loop_;
  const firmware_config::Hook* hook_ = nullptr;
};

}  // namespace ringside::firmware

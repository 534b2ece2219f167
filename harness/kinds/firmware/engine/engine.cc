#include "harness/kinds/firmware/engine/engine.h"

#include <algorithm>
#include <utility>

#include "harness/kinds/firmware/engine/calls.h"

namespace ringside::firmware {
namespace {

using firmware_config::Hook;
using target::Patience;

/// A run that looks stuck at its limit goes on for this many times the limit,
/// at full speed. With full patience it is then watched for progress.
constexpr std::uint64_t kHastyOvertime = 2;
constexpr std::uint64_t kFullOvertime = 40;
/// Less will do where delays are skipped.
constexpr std::uint64_t kSkippingOvertime = 8;

/// Blocks between two bytes for a board that is busy, and the longest slice.
constexpr std::uint64_t kSerialGap = 2000;
constexpr std::uint64_t kLongestSlice = 100'000;
constexpr std::uint64_t kWakeupsAByte = 4;

/// Only a handler can end a branch to itself, and each of these waits may stand
/// for thousands of its ticks.
constexpr std::uint64_t kParked = 40;
constexpr std::uint64_t kFullyParked = 3000;
constexpr std::uint64_t kQuietlyParked = 6;

/// Part of the meaning of inputs. A clock that is read from the input
/// can make ticks come faster than their handler runs.
constexpr std::uint32_t kTickSpacing = 4;
/// Other tasks then hardly run, unless the function waits.
constexpr std::uint32_t kTickSpacingInCalls = 4096;

/// For Plan::until_quiet. Skipped delays take a few dozen of the second.
constexpr std::uint64_t kQuietBlocks = 150'000;
constexpr std::uint64_t kQuietWakeups = 150;

}  // namespace

Engine::Saved Engine::save() {
  return {core_.save(),     counts_,          interrupts_.state,
          skipper_.state(), checker_.state(), loop_.state()};
}

void Engine::restore(const Saved& saved) {
  core_.restore(saved.core);
  counts_ = saved.watch;
  interrupts_.state = saved.interrupts;
  skipper_.restore(saved.skipper);
  checker_.restore(saved.checker);
  loop_.restore(saved.loop);
}

void Engine::begin() {
  const LibqemuProgress now = core_.qemu().progress();
  counts_ = {.start = now,
             .now = now,
             .reads = core_.config().board ? 0 : core_.feed().counts().reads,
             .outputs = core_.peripherals().state.outputs,
             .thread_outputs = core_.peripherals().state.thread_outputs,
             .heard = core_.serial_output.size(),
             .serial_time = now.time};
  interrupts_.begin();
  skipper_.begin();
  loop_.stop();
  checker_.begin(core_.feed().input().checks);
  core_.qemu().separate_tasks(skips_delays());
  core_.qemu().space_ticks(core_.feed().input().plain ? 0
                           : core_.peripherals().state.is_calling
                               ? kTickSpacingInCalls
                               : kTickSpacing);
}

std::optional<Ending> Engine::stand_in(std::uint32_t address,
                                       Ending otherwise) {
  static const Hook exit{"of semihosting", 0, Hook::Action::kExit};
  const std::optional<Call::Then> then = core_.stand_ins().carry_out(address);
  if (then == Call::Then::kGoOn) {
    return std::nullopt;
  }
  if (then == Call::Then::kExit) {
    hook_ = &exit;
    return Ending::kExitPoint;
  }
  return then ? Ending::kResetRequested : otherwise;
}

std::optional<Ending> Engine::at_stop(const Plan& plan) {
  // A hook that returns to itself runs no block.
  counts_.start.blocks -= 1;
  const auto& config = core_.config();
  const std::uint32_t address = core_.registers().r[15];
  if (!core_.may_execute(address)) {
    return stand_in(address, Ending::kNotExecutable);
  }
  if (plan.until_snapshot_point && address == config.snapshot_at) {
    return Ending::kStopped;
  }
  if (wants_message(core_)) {
    return pass_message(core_) ? std::nullopt
                               : std::optional(Ending::kInputUsed);
  }
  for (const auto& trigger : config.interrupts.triggers) {
    if (trigger.address == address && trigger.exception) {
      core_.qemu().raise(*trigger.exception);
    } else if (trigger.address == address) {
      interrupts_.find_ready();
      interrupts_.raise_one();
    }
  }
  const auto hook =
      std::find_if(config.hooks.begin(), config.hooks.end(),
                   [&](const Hook& h) { return h.address == address; });
  if (hook == config.hooks.end()) {
    if (core_.stand_ins().replaces(address)) {
      return stand_in(address, Ending::kFault);
    }
    core_.qemu().pass_stop();
  } else if (hook->action == Hook::Action::kReturn) {
    core_.qemu().return_to_caller(hook->value ? &*hook->value : nullptr);
  } else {
    hook_ = &*hook;
    return hook->action == Hook::Action::kExit ? Ending::kExitPoint
                                               : Ending::kFailurePoint;
  }
  return std::nullopt;
}

void Engine::note_wait(bool asleep) {
  if (asleep || std::exchange(counts_.idle_state, counts_.now.idle_state) !=
                    counts_.now.idle_state) {
    counts_.saw_life();
  }
}

void Engine::note_outputs(LibqemuEvent event) {
  const Peripherals::State& now = core_.peripherals().state;
  bool driven = std::exchange(counts_.thread_outputs, now.thread_outputs) !=
                now.thread_outputs;
  // Handlers speak for the firmware only if its main loop is left empty.
  if (event == LIBQEMU_IDLE && core_.exception() == 0 &&
      std::exchange(counts_.outputs, now.outputs) != now.outputs &&
      core_.branches_to_itself(counts_.now.last_block)) {
    driven = true;
    counts_.parked = 0;
  }
  if (driven) {
    counts_.saw_life();
  }
}

bool Engine::skip_to(std::optional<std::uint64_t> until) {
  const std::int64_t timer = core_.qemu().next_timer();
  const bool timer_first =
      timer >= 0 && static_cast<std::uint64_t>(timer) < until.value_or(~0ULL);
  core_.skip(timer_first ? timer : until.value_or(0));
  ++counts_.wakeups;
  return !timer_first;
}

std::optional<Ending> Engine::tend_board(const Plan& plan, LibqemuEvent event) {
  const bool waiting = event == LIBQEMU_ASLEEP || event == LIBQEMU_IDLE;
  const std::uint64_t time = counts_.now.time;
  if (std::exchange(counts_.heard, core_.serial_output.size()) !=
      counts_.heard) {
    counts_.serial_time = time;
  }
  const std::uint64_t silence = time - counts_.serial_time;
  const bool more = counts_.sent < plan.serial.size();
  if (more && (waiting || silence >= kSerialGap) &&
      core_.qemu().serial_send(plan.serial[counts_.sent])) {
    ++counts_.sent;
    counts_.serial_time = time;
    counts_.saw_life();
  } else if (waiting && silence >= plan.linger) {
    return Ending::kInputUsed;
  } else if (waiting) {
    note_wait(event == LIBQEMU_ASLEEP);
    skip_to(more ? kSerialGap : plan.linger);
  }
  return std::nullopt;
}

std::optional<Ending> Engine::wait(const Plan& plan, bool asleep) {
  const Interrupts::State& state = interrupts_.state;
  const bool ready =
      interrupts_.find_ready(asleep || !core_.qemu().interrupts_masked());
  if (!ready && core_.qemu().next_timer() < 0) {
    // A loop that is always given the same answer waits for another.
    if (const Feed::Counts& counts = core_.feed().counts();
        !asleep && counts.free_reads >
                       std::exchange(counts_.free_reads, counts.free_reads)) {
      core_.feed().run_dry(counts.last_free);
      return Ending::kInputUsed;
    }
    // A loop may still be counting in memory, so only time can tell.
    return asleep ? std::optional(Ending::kEndlessSleep)
           : plan.patience == Patience::kBrief
               ? std::optional(Ending::kAbandoned)
               : std::nullopt;
  }
  if (state.scheduled) {
    skip_to(std::nullopt);
  } else if (skip_to(ready
                         ? std::optional(state.next -
                                         std::min(state.next, counts_.now.time))
                         : std::nullopt) ||
             core_.config().interrupts.interval == 0) {
    interrupts_.raise_one();
  }
  return std::nullopt;
}

std::optional<Ending> Engine::tend_generic(const Plan& plan, LibqemuEvent event,
                                           bool polling) {
  const bool asleep = event == LIBQEMU_ASLEEP;
  const bool waiting = asleep || (event == LIBQEMU_IDLE && !polling);
  const Feed::Counts& counts = core_.feed().counts();
  const Interrupts::State& state = interrupts_.state;
  const std::uint64_t reads = counts.reads;
  const auto raised = state.last_raised;
  if (waiting) {
    note_wait(asleep);
  }
  if (skips_delays()) {
    if (waiting && core_.branches_to_itself(counts_.now.last_block) &&
        ++counts_.parked > (plan.until_quiet                   ? kQuietlyParked
                            : plan.patience == Patience::kFull ? kFullyParked
                                                               : kParked)) {
      return plan.patience == Patience::kBrief ? Ending::kAbandoned
                                               : Ending::kEndlessLoop;
    }
    core_.peripherals().transfer(false);
    core_.rings().finish_sending();
    counts_.wakeups += skipper_.tend(waiting) ? 1 : 0;
    if (skipper_.busy()) {
      // Waits still count, since its exception may never be taken.
      return waiting && !state.scheduled              ? wait(plan, asleep)
             : waiting && ++counts_.wakeups % 16 == 0 ? wait(plan, asleep)
                                                      : std::nullopt;
    }
  }
  // A function is left in peace until it waits.
  if (core_.peripherals().state.is_calling && !waiting) {
    return std::nullopt;
  }
  if (state.scheduled && (asleep || !core_.qemu().interrupts_masked())) {
    if (const auto burst = interrupts_.follow_schedule(waiting);
        burst.times != 0) {
      skipper_.repeat(burst.exception, burst.times);
    }
  }
  if (counts.dry) {
    return Ending::kInputUsed;
  }
  if (counts.reads != reads || state.last_raised != raised) {
    return std::nullopt;
  }
  if (waiting) {
    return wait(plan, asleep);
  }
  if (!state.scheduled && core_.config().interrupts.interval != 0 &&
      counts_.now.time >= state.next) {
    // While it is busy, one at a time: a handler is left to finish.
    counts_.wakeups += interrupts_.find_ready(core_.exception() == 0) ? 1 : 0;
    interrupts_.raise_one();
  }
  return std::nullopt;
}

std::optional<Ending> Engine::check_limits(const Plan& plan) {
  if (plan.until_quiet && counts_.blocks() > plan.quiet_after &&
      (counts_.blocks() - counts_.fed_blocks > kQuietBlocks ||
       counts_.wakeups - counts_.fed_wakeups > kQuietWakeups)) {
    return Ending::kQuiet;
  }
  const std::uint64_t wakeups =
      plan.wakeups + kWakeupsAByte * plan.serial.size();
  const bool out_of_blocks = counts_.blocks() >= plan.blocks;
  if (!out_of_blocks && counts_.wakeups < wakeups) {
    return std::nullopt;
  }
  const std::uint64_t still_blocks = counts_.blocks() - counts_.life_blocks;
  const std::uint64_t still_wakeups = counts_.wakeups - counts_.life_wakeups;
  const bool stuck = out_of_blocks ? still_blocks >= plan.blocks / 2
                                   : still_wakeups >= wakeups / 2;
  if (!stuck) {
    return Ending::kLimit;
  }
  if (plan.patience == Patience::kBrief) {
    return Ending::kAbandoned;
  }
  const std::uint64_t overtime = plan.patience != Patience::kFull
                                     ? (skips_delays() ? 1 : kHastyOvertime)
                                 : skips_delays() ? kSkippingOvertime
                                                  : kFullOvertime;
  if (still_blocks / overtime < plan.blocks &&
      still_wakeups / overtime < wakeups) {
    return std::nullopt;
  }
  return plan.patience == Patience::kFull
             ? ending_of(loop_.look(counts_.blocks(), counts_.wakeups))
             : Ending::kEndlessLoop;
}

std::uint64_t Engine::slice(const Plan& plan) const {
  std::uint64_t blocks = core_.config().board
                             ? kSerialGap
                             : interrupts_.slice().value_or(kLongestSlice);
  if (skips_delays()) {
    blocks = skipper_.busy()
                 ? *skipper_.slice()
                 : std::min(blocks, skipper_.slice().value_or(blocks));
  }
  if (counts_.blocks() < plan.blocks) {
    blocks = std::min(blocks, plan.blocks - counts_.blocks());
  }
  if (const std::uint32_t stop_after = core_.feed().input().stop_after;
      counts_.blocks() < stop_after) {
    blocks = std::min(blocks, stop_after - counts_.blocks());
  }
  return std::min(blocks,
                  plan.until_block.value_or(~0ULL) - counts_.now.blocks);
}

std::optional<Ending> Engine::after_slice(const Plan& plan,
                                          LibqemuEvent event) {
  const bool board = core_.config().board.has_value();
  if (core_.machine().fault()) {
    return Ending::kEmulatorFault;
  }
  // The rest of the block ran on a made-up value, so its faults do not count.
  if (core_.feed().counts().dry) {
    return Ending::kInputUsed;
  }
  if (checker_.violation()) {
    return Ending::kCheckFailed;
  }
  // A board's devices and interrupts may bring anything at any time.
  const std::uint64_t reads =
      board ? counts_.now.device_reads + counts_.now.exceptions
            : core_.feed().counts().reads;
  if (std::exchange(counts_.reads, reads) != reads) {
    counts_.saw_life();
    counts_.fed_blocks = counts_.blocks();
    counts_.fed_wakeups = counts_.wakeups;
    counts_.parked = 0;
  } else if (event == LIBQEMU_IDLE && board &&
             core_.qemu().interrupts_masked()) {
    return std::nullopt;
  }
  if (event >= LIBQEMU_RESET_REQUESTED) {
    constexpr Ending kEndings[] = {Ending::kResetRequested, Ending::kFault,
                                   Ending::kLockup, Ending::kStackOverflow};
    return kEndings[event - LIBQEMU_RESET_REQUESTED];
  }
  if (counts_.now.blocks == plan.until_block && !plan.with_interrupt) {
    return Ending::kStopped;
  }
  const bool polling = counts_.life_blocks == counts_.blocks();
  note_outputs(event);
  if (event == LIBQEMU_AT_STOP) {
    if (const auto ending = at_stop(plan); ending || board) {
      return ending;
    }
  }
  return board ? tend_board(plan, event) : tend_generic(plan, event, polling);
}

bool Engine::should_stop(const Plan& plan) const {
  const std::uint32_t stop_after = core_.feed().input().stop_after;
  return counts_.now.blocks == plan.until_block ||
         (stop_after != 0 && counts_.blocks() >= stop_after) ||
         (plan.between_slices && plan.between_slices());
}

Ending Engine::resume(const Plan& plan) {
  hook_ = nullptr;
  // QEMU's own work needs no count here: the limits on blocks bound it.
  core_.machine().begin_run(Patience::kFull);
  std::optional<Ending> ending;
  while (!ending) {
    if (!counts_.halted && should_stop(plan)) {
      return Ending::kStopped;
    }
    const LibqemuEvent event = core_.run(slice(plan));
    counts_.halted = event == LIBQEMU_HALTED;
    if (counts_.halted) {
      return Ending::kHalted;
    }
    counts_.now = core_.qemu().progress();
    if (!core_.feed().counts().has_message) {
      counts_.blocks_before_message = counts_.blocks();
    }
    ending = after_slice(plan, event);
    ending = ending ? ending : check_limits(plan);
  }
  return *ending;
}

}  // namespace ringside::firmware

#include "harness/kinds/firmware/engine/blame.h"

#include <fmt/core.h>

#include "harness/kinds/firmware/checks/functions.h"

namespace ringside::firmware {
namespace {

/// From the address that a call returns to, into the call.
constexpr std::uint32_t kIntoCall = 3;

/// Those that headers put round the C library's functions, to check sizes.
void drop_wrappers(target::Backtrace& frames) {
  while (frames.size() > 1 && serves_every_caller(frames.front().function)) {
    frames.erase(frames.begin());
  }
}

/// Of the caller, or of the function whose frame was overrun, if the title is
/// to name one.
target::Backtrace outer_frames(const Violation& violation,
                               const Unwinder& unwinder) {
  if (violation.by.link != 0) {
    target::Backtrace frames =
        unwinder.frames_at(violation.by.link - kIntoCall);
    drop_wrappers(frames);
    return frames;
  }
  if (violation.victim != 0) {
    return {unwinder.frames_at(violation.victim).back()};
  }
  return {};
}

/// The same for a check that knows only the block, in the function `name`.
target::Backtrace guess_outer_frames(const Violation& violation,
                                     const std::string& name,
                                     const Unwinder& unwinder) {
  const bool shared = violation.what == kDoubleFree ||
                      name.starts_with("mem") || name.starts_with("str") ||
                      name.starts_with("__aeabi_mem");
  const std::uint32_t outer =
      shared ? violation.by.link - kIntoCall : violation.victim;
  const target::Backtrace frames = unwinder.frames_at(outer);
  return outer != 0 && frames.back().function != name ? frames
                                                      : target::Backtrace();
}

}  // namespace

std::uint32_t bad_address(const LibqemuRegisters& registers) {
  constexpr std::uint32_t kDataFaults = kBusError | 1 << 1 | 1 << 24;
  return (registers.cfsr & kDataFaults) != 0 ? registers.fault_address
                                             : registers.r[15];
}

std::optional<Checker::Violation> root_cause(Core& core, const Engine& engine,
                                             Ending ending) {
  if (ending == Ending::kCheckFailed) {
    return *engine.checker().violation();
  }
  if (!(is_crash(ending) || is_hang(ending)) ||
      ending == Ending::kEmulatorFault) {
    return std::nullopt;
  }
  if (auto suspicion = engine.checker().suspicion()) {
    return suspicion;
  }
  return ending == Ending::kFault || ending == Ending::kLockup ||
                 ending == Ending::kNotExecutable
             ? engine.checker().blame(bad_address(core.registers()))
             : std::nullopt;
}

void blame(const Checker::Violation& violation, const Unwinder& unwinder,
           target::Execution& execution) {
  execution.details.insert(execution.details.begin(), violation.detail);
  // Which function comes to the end of a stack is chance.
  if (violation.what.starts_with(kStackOverrun)) {
    execution.title = violation.what;
    return;
  }
  target::Backtrace& frames = execution.backtrace;
  frames = unwinder.frames_at(violation.by.block);
  target::Backtrace outer;
  if (violation.instruction == 0) {
    outer = guess_outer_frames(violation, frames.back().function, unwinder);
  } else {
    execution.details.insert(
        execution.details.begin() + 1,
        fmt::format("by the instruction at {:#010x}, in {}",
                    violation.instruction,
                    describe(unwinder.frames_at(violation.instruction)[0])));
    outer = outer_frames(violation, unwinder);
    // Which of its own helpers a library function has inlined is no matter.
    if (violation.by.link != 0 || violation.what == kDangling) {
      frames.erase(frames.begin(), frames.end() - 1);
    }
    drop_wrappers(frames);
  }
  frames.insert(frames.end(), outer.begin(), outer.end());
  execution.title = make_title(violation.what, frames, outer.empty() ? 1 : 2);
}

}  // namespace ringside::firmware

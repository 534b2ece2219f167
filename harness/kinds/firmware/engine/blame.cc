#include "harness/kinds/firmware/engine/blame.h"

namespace ringside::firmware {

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
  return ending == Ending::kFault || ending == Ending::kLockup ||
                 ending == Ending::kNotExecutable
             ? engine.checker().blame(bad_address(core.registers()))
             : std::nullopt;
}

void blame(const Checker::Violation& violation, const Unwinder& unwinder,
           target::Execution& execution) {
  execution.details.insert(execution.details.begin(), violation.detail);
  target::Backtrace& frames = execution.backtrace;
  frames = unwinder.frames_at(violation.by.block);
  // The C library's copies and the allocator serve every caller.
  const std::string name = frames.back().function;
  const bool shared = violation.what == "double free" ||
                      name.starts_with("mem") || name.starts_with("str") ||
                      name.starts_with("__aeabi_mem");
  const std::uint32_t outer = shared ? violation.by.link - 3 : violation.victim;
  std::size_t functions = 1;
  if (const target::Backtrace caller = unwinder.frames_at(outer);
      outer != 0 && caller.back().function != name) {
    frames.insert(frames.end(), caller.begin(), caller.end());
    functions = 2;
  }
  execution.title = make_title(violation.what, frames, functions);
}

}  // namespace ringside::firmware

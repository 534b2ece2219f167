#pragma once

#include "harness/kinds/firmware/config/load.h"
#include "harness/kinds/firmware/engine/engine.h"
#include "harness/kinds/firmware/engine/failing_code.h"
#include "harness/kinds/firmware/engine/unwinder.h"

namespace ringside::firmware {

/// A fault's status registers, in words.
std::string describe_status(const LibqemuRegisters& registers);

/// Puts the end of a run into words.
class Diagnosis {
 public:
  Diagnosis(Core& core, const Engine& engine,
            const firmware_config::Firmware& firmware)
      : core_(core), engine_(engine), firmware_(firmware) {}

  /// All but the output. It may run the core further, to watch a loop.
  target::Execution explain(Ending ending);

  /// For a run that should have booted: why, where, and what to change.
  std::string explain_failed_boot(Ending ending);

  /// Both are made at first use.
  const Unwinder& unwinder();
  const FailingCode& failing_code();

 private:
  /// What went wrong, what to do if it is the target file's fault, and whether
  /// it was a jump, whose culprit is then the last block that ran.
  struct Cause {
    std::string what;
    std::string advice;
    bool jumped = false;
  };

  Cause cause_of(Ending ending, const LibqemuRegisters& registers);
  [[nodiscard]] Cause decode_fault(const LibqemuRegisters& registers) const;
  [[nodiscard]] std::string note_on(Ending ending) const;
  target::Backtrace backtrace(const LibqemuRegisters& registers);
  target::Backtrace find_loop();

  Core& core_;
  const Engine& engine_;
  const firmware_config::Firmware& firmware_;
  std::unique_ptr<Unwinder> unwinder_;
  std::unique_ptr<FailingCode> failing_code_;
};

}  // namespace ringside::firmware

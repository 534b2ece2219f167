#include "harness/kinds/firmware/engine/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/kinds/firmware/engine/blame.h"
#include "harness/kinds/firmware/engine/calls.h"
#include "harness/kinds/firmware/engine/doubts.h"
#include "harness/kinds/firmware/engine/recursion.h"
#include "harness/qemu/diagnosis.h"

namespace ringside::firmware {
namespace {

using target::Backtrace;

/// A bit of the Configurable Fault Status Register (Armv7-M, B3.2.15).
struct StatusBit {
  unsigned bit;
  const char* name;
  const char* meaning;
};

/// One name for all its forms, since which one a smashed pointer takes is
/// chance.
constexpr const char* kWildJump = "jump to an invalid address";

constexpr StatusBit kStatusBits[] = {
    {20, "STKOF", "stack overflow"},
    {4, "MSTKERR", "stack overflow"},
    {12, "STKERR", "stack overflow"},
    {0, "IACCVIOL", kWildJump},
    {8, "IBUSERR", kWildJump},
    {17, "INVSTATE", kWildJump},
    {1, "DACCVIOL", "access that the MPU forbids"},
    {9, "PRECISERR", "access to unmapped memory"},
    {16, "UNDEFINSTR", "undefined instruction"},
    {19, "NOCP", "floating-point instruction with no FPU turned on"},
    {24, "UNALIGNED", "unaligned access"},
    {25, "DIVBYZERO", "division by zero"},
    {18, "INVPC", "bad return from an exception"},
    {3, "MUNSTKERR", "bad stack on return from an exception"},
    {11, "UNSTKERR", "bad stack on return from an exception"},
    {5, "MLSPERR", "bad stack for floating-point state"},
    {13, "LSPERR", "bad stack for floating-point state"},
};

constexpr std::uint32_t kJumpFaults = 1 << 0 | 1 << 8 | 1 << 17;
constexpr std::uint32_t kDataFaults = 1 << 1 | kBusError;
constexpr std::uint32_t kStackingFaults = 1 << 4 | 1 << 12;
constexpr std::uint32_t kInstructionFaults = 1 << 16 | 1 << 19;
constexpr const char* kFaultNames[] = {"HardFault", "MemManage", "BusFault",
                                       "UsageFault", "SecureFault"};

/// How far from the stack pointer an access still belongs to the stack.
constexpr std::uint32_t kStackReach = 256;
constexpr std::uint32_t kThumbState = 1 << 24;
constexpr unsigned kLoopSamples = 512;

std::vector<std::string> describe_registers(const LibqemuRegisters& registers) {
  constexpr const char* kLast[] = {"r12", "sp", "lr", "pc"};
  std::vector<std::string> lines(4);
  for (std::size_t i = 0; i < 16; ++i) {
    lines[i / 4] += fmt::format("{}{:<3} {:08x}", i % 4 != 0 ? "  " : "",
                                i < 12 ? fmt::format("r{}", i) : kLast[i - 12],
                                registers.r[i]);
  }
  lines.push_back(fmt::format("xpsr {:08x}  msp {:08x}  psp {:08x}",
                              registers.xpsr, registers.main_sp,
                              registers.process_sp));
  return lines;
}

}  // namespace

std::string describe_status(const LibqemuRegisters& registers) {
  std::vector<const char*> names;
  for (const StatusBit& status : kStatusBits) {
    if ((registers.cfsr >> status.bit & 1) != 0) {
      names.push_back(status.name);
    }
  }
  const std::size_t kind = registers.fault_exception - 3;
  return fmt::format(
      "{}: CFSR {:#x} ({}), HFSR {:#x}{}",
      kind < std::size(kFaultNames) ? kFaultNames[kind] : "fault",
      registers.cfsr, fmt::join(names, " "), registers.hfsr,
      (registers.cfsr & kDataFaults) != 0
          ? fmt::format(", at address {:#010x}", registers.fault_address)
          : "");
}

const Unwinder& Diagnosis::unwinder() {
  if (!unwinder_) {
    unwinder_ = std::make_unique<Unwinder>(firmware_.image);
  }
  return *unwinder_;
}

const FailingCode& Diagnosis::failing_code() {
  if (!failing_code_) {
    failing_code_ = std::make_unique<FailingCode>(core_, unwinder());
  }
  return *failing_code_;
}

Backtrace Diagnosis::backtrace(const LibqemuRegisters& registers) {
  Backtrace frames = unwinder().unwind(
      registers.r, [&](std::uint32_t at) { return core_.word_at(at); });
  // No code of the firmware's has called the target's function.
  if (core_.config().function &&
      frames.back().address == core_.config().return_point() - 2) {
    frames.pop_back();
  }
  return frames;
}

Backtrace Diagnosis::find_loop() {
  // The loop's own function has the highest stack of all that it calls, and
  // handlers that interrupt it have higher exception numbers than it has.
  LibqemuRegisters best = core_.registers();
  const auto rank = [](const LibqemuRegisters& r) {
    return std::tuple(r.xpsr & kExceptionNumber, ~r.r[13], r.r[15]);
  };
  for (unsigned i = 0; i < kLoopSamples && core_.run(1) <= LIBQEMU_IDLE; ++i) {
    const LibqemuRegisters now = core_.registers();
    best = rank(now) < rank(best) ? now : best;
  }
  return backtrace(best);
}

Diagnosis::Cause Diagnosis::decode_fault(
    const LibqemuRegisters& registers) const {
  const std::uint32_t address = registers.fault_address;
  const bool data = (registers.cfsr & kDataFaults) != 0;
  const bool by_stack =
      data && address - registers.r[13] + kStackReach < 2 * kStackReach;
  if ((by_stack && !core_.word_at(registers.r[13] - 4 * 16)) ||
      (registers.cfsr & kStackingFaults) != 0) {
    return {"stack overflow",
            "check initial_sp, and that a ram region lies below it"};
  }
  if ((registers.xpsr & kThumbState) == 0) {
    return {kWildJump, "check the load address, vector_table and entry", true};
  }
  if ((registers.cfsr & kBusError) != 0) {
    if (address < kNullReach) {
      return {"access through a null pointer",
              "skip the function, or give the register that it trusted a fixed "
              "value"};
    }
    if (is_past_message(core_.config(), address)) {
      return {"access past the end of the message"};
    }
    if (core_.region_at(address) != nullptr) {
      return {"write to flash", "make that region writable"};
    }
    return {"access to unmapped memory",
            fmt::format("add a ram or peripheral region that holds {:#010x}",
                        address)};
  }
  for (const StatusBit& status : kStatusBits) {
    if ((registers.cfsr >> status.bit & 1) != 0) {
      return {status.meaning,
              (registers.cfsr & kInstructionFaults) != 0
                  ? "check core, and that the image is whole and at its load "
                    "address, or skip the function"
                  : "check the load address, vector_table and entry, or skip "
                    "the function",
              (registers.cfsr & kJumpFaults) != 0};
    }
  }
  return {"breakpoint or escalated exception", "skip the function"};
}

Diagnosis::Cause Diagnosis::cause_of(Ending ending,
                                     const LibqemuRegisters& registers) {
  switch (ending) {
    case Ending::kFault:
      return decode_fault(registers);
    case Ending::kLockup: {
      Cause cause = decode_fault(registers);
      // QEMU gives up on an undefined instruction before it records that.
      if (cause.what != "stack overflow") {
        cause.what = "lockup";
      }
      return cause;
    }
    case Ending::kStackOverflow:
      return {"stack overflow", "lower stack_limit, or set it to none"};
    case Ending::kNotExecutable:
      return core_.region_at(registers.r[15]) != nullptr
                 ? Cause{"execution of data", "make that region executable",
                         true}
                 : Cause{kWildJump,
                         "load the code that belongs there, or stub the "
                         "function that calls it",
                         true};
    case Ending::kFailurePoint:
      return {"failure point reached",
              "skip the function that calls it, or take it out of the failure "
              "points"};
    case Ending::kEndlessSleep:
      return {"endless sleep",
              "skip the function, or allow the interrupt that it waits for"};
    case Ending::kCheckFailed:
      return {engine_.checker().violation()->what};
    default:
      return {"endless loop", "skip the function, or raise limits.boot_blocks"};
  }
}

std::string Diagnosis::note_on(Ending ending) const {
  if (const auto dry = core_.peripherals().dry()) {
    if (*dry == proxy::firmware::Stream::kSchedule) {
      return "the input's schedule ran out";
    }
    if (*dry == proxy::firmware::Stream::kMessages) {
      return "the input's messages ran out";
    }
    const auto name = firmware_.register_names.find(*dry);
    return fmt::format("the input ran out at a read of {:#010x}{}", *dry,
                       name != firmware_.register_names.end()
                           ? " (" + name->second + ")"
                           : "");
  }
  return ending == Ending::kInputUsed        ? "the serial port fell silent"
         : ending == Ending::kResetRequested ? "the firmware asked for a reset"
         : ending == Ending::kStopped        ? "it ran as far as the input says"
         : ending == Ending::kExitPoint
             ? "it reached the exit point " + engine_.hook()->name
             : "it was still at work at the limit of blocks or interrupts";
}

target::Execution Diagnosis::explain(Ending ending) {
  target::Execution execution;
  if (ending == Ending::kEmulatorFault) {
    qemu::Diagnosis(core_.machine()).complete(execution);
    execution.title = "QEMU itself: " + execution.title;
    return execution;
  }
  if (ending == Ending::kSlowWork) {
    execution.details = {fmt::format(
        "slow work, not a hang: it was still making progress, in {}, when the "
        "run was cut short; a higher limits.blocks lets it go on",
        describe(unwinder().frames_at(core_.registers().r[15]).front()))};
    return execution;
  }
  if (!is_crash(ending) && !is_hang(ending)) {
    execution.details = {note_on(ending)};
    return execution;
  }
  const LibqemuRegisters registers = core_.registers();
  const std::uint32_t last_block = core_.qemu().progress().last_block;
  const Cause cause = cause_of(ending, registers);
  execution.verdict =
      is_hang(ending) ? target::Verdict::kHang : target::Verdict::kCrash;
  execution.details = describe_registers(registers);
  if (ending == Ending::kFault || registers.cfsr != 0) {
    execution.details.insert(execution.details.begin(),
                             describe_status(registers));
  }
  const auto note_symptom = [&] {
    execution.details.insert(
        execution.details.begin(),
        fmt::format("which led to: {} in {}", cause.what,
                    describe(unwinder().frames_at(last_block).front())));
  };
  if (const auto calls = is_crash(ending) && core_.feed().input().faithful
                             ? runaway_calls(core_)
                             : std::vector<std::uint32_t>();
      !calls.empty()) {
    note_symptom();
    for (const std::uint32_t call : calls) {
      execution.backtrace.push_back(unwinder().frames_at(call).front());
    }
    execution.details.insert(execution.details.begin(),
                             "the stack is full of the calls in the backtrace");
    execution.title = target::make_title(
        "stack overflow",
        {std::ranges::min(execution.backtrace, {}, &target::Frame::function)},
        1);
    return execution;
  }
  if (const auto violation = root_cause(core_, engine_, ending)) {
    if (ending != Ending::kCheckFailed) {
      note_symptom();
    }
    execution.backtrace = backtrace(registers);
    blame(*violation, unwinder(), execution);
    return execution;
  }
  execution.doubt = doubt_about(core_, engine_, ending);
  execution.backtrace = ending == Ending::kEndlessLoop ? find_loop()
                        : cause.jumped ? unwinder().frames_at(last_block)
                                       : backtrace(registers);
  Backtrace named = execution.backtrace;
  if (cause.jumped) {
    execution.details.insert(
        execution.details.begin(),
        fmt::format("the block at {:#010x} jumped to {:#010x}", last_block,
                    registers.r[15]));
  } else if (ending == Ending::kEndlessLoop) {
    execution.details.insert(execution.details.begin(),
                             "the loop is in " + describe(named.front()));
  } else if (cause.what == "stack overflow") {
    named = target::name_recursion(named);
  }
  // Without DWARF a caller is a guess, and must not split one bug in two.
  const bool certain = !named.front().file.empty() && !is_hang(ending);
  const std::size_t functions = ending == Ending::kFailurePoint
                                    ? 2 + (certain ? 1 : 0)
                                : certain ? 2
                                          : 1;
  execution.title = make_title(cause.what, named, functions);
  return execution;
}

std::string Diagnosis::explain_failed_boot(Ending ending) {
  const LibqemuRegisters registers = core_.registers();
  const Cause cause = cause_of(ending, registers);
  const target::Execution execution = explain(ending);
  // Start-up is not watched for progress.
  const std::string what =
      ending == Ending::kEndlessLoop
          ? make_title("start-up was still looping", execution.backtrace, 1)
          : execution.title;
  return fmt::format(
      "the image cannot boot: {}, at instruction {:#010x}; in a target file "
      "from 'ringside init', {}; 'ringside debug' opens it at reset",
      what, registers.r[15], cause.advice);
}

}  // namespace ringside::firmware

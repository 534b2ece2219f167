#include "harness/qemu/guard.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unwind.h>

#include <bit>
#include <cassert>

#include "harness/qemu/sanitizer.h"
#include "harness/support/process.h"

/// Calls function(argument) with the stack pointer at `top`. Unwinding ends
/// here.
extern "C" void ringside_call_on_stack(const void* argument,
                                       void (*function)(const void*),
                                       void* top);
asm(R"(
  .pushsection .text
  .type ringside_call_on_stack, @function
ringside_call_on_stack:
  .cfi_startproc
  .cfi_undefined rip
  push %rbx
  mov %rsp, %rbx
  mov %rdx, %rsp
  call *%rsi
  mov %rbx, %rsp
  pop %rbx
  ret
  .cfi_endproc
  .popsection
)");

namespace ringside::qemu {
namespace {

constexpr std::size_t kStackSize = std::size_t{8} << 20;  // As a main thread's.
constexpr std::size_t kStackGuardSize = std::size_t{1} << 20;
constexpr std::size_t kSignalStackSize = std::size_t{1} << 20;
constexpr std::size_t kMostFrames = 96;

/// The watchdog ticks by processor time, so a busy machine does not set it off.
/// The kernel's is left out: it goes into the first touch of a large buffer.
constexpr suseconds_t kTickMicroseconds = 100'000;
/// At this pace, the count of edges still proves a hang in half a minute.
constexpr std::int64_t kEdgesOfABusyTick = 160'000;
constexpr unsigned kTicksBeforeSampling = 20;
constexpr unsigned kTicksBeforeHang = 30;

constexpr int kCrashSignals[] = {SIGSEGV, SIGBUS,  SIGFPE, SIGILL,
                                 SIGTRAP, SIGABRT, SIGSYS};

Guard* instance = nullptr;

void set_tick(suseconds_t microseconds) {
  const itimerval timer{{0, microseconds}, {0, microseconds}};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* stack) {
  int exact = 0;
  const std::uintptr_t address = _Unwind_GetIPInfo(context, &exact);
  // A return address lies after its call, perhaps on another line.
  auto& frames = *static_cast<Stack*>(stack);
  frames.push_back(exact != 0 ? address : address - 1);
  return frames.size() < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/// A call through a null pointer leaves nothing to unwind from but its return
/// address.
void return_to_caller(greg_t* registers) {
  registers[REG_RIP] = *std::bit_cast<const greg_t*>(registers[REG_RSP]) - 1;
  registers[REG_RSP] += sizeof(greg_t);
}

}  // namespace

Stack capture_stack() {
  Stack stack;
  stack.reserve(kMostFrames);
  _Unwind_Backtrace(add_frame, &stack);
  return stack;
}

Guard::Guard(std::int64_t& progress)
    : stack_(support::Mapping::anonymous(kStackGuardSize + kStackSize)),
      signal_stack_(support::Mapping::anonymous(kSignalStackSize)),
      progress_(progress) {
  assert(instance == nullptr);
  instance = this;
  mprotect(stack_.bytes().data(), kStackGuardSize, PROT_NONE);
  const stack_t alternate{signal_stack_.bytes().data(), 0, kSignalStackSize};
  sigaltstack(&alternate, nullptr);
  // No signal is blocked in a handler, so a jump out of it has no mask to undo.
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  action.sa_sigaction = on_crash;
  for (const int signal : kCrashSignals) {
    sigaction(signal, &action, nullptr);
  }
  action.sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESTART;
  action.sa_handler = on_tick;
  sigaction(SIGVTALRM, &action, nullptr);
  set_tick(kTickMicroseconds);
}

Guard::~Guard() {
  set_tick(0);
  for (const int signal : kCrashSignals) {
    std::signal(signal, SIG_DFL);
  }
  const stack_t none{nullptr, SS_DISABLE, 0};
  sigaltstack(&none, nullptr);
  instance = nullptr;
}

void Guard::call(void (*function)(const void*), const void* argument) {
  if (fault_) {
    return;
  }
  calls_ = calls_ + 1;
  if (_setjmp(exit_) == 0) {
    inside_ = true;
    ringside_call_on_stack(argument, function,
                           std::to_address(stack_.bytes().end()));
  } else {
    forget_redzones(stack_.bytes().last(kStackSize));
  }
  inside_ = false;
}

void Guard::limit_time(std::optional<std::chrono::milliseconds> limit,
                       int stretch) {
  stretch_ = stretch;
  ticks_left_ =
      limit ? *limit * stretch / std::chrono::microseconds(kTickMicroseconds)
            : -1;
}

void Guard::record(Fault fault) {
  if (!fault_) {
    fault_ = std::move(fault);
  }
}

void Guard::leave() { jump_unnoticed(exit_); }

void Guard::on_crash(int signal, siginfo_t* info, void* context) {
  Guard& guard = *instance;
  if (!guard.inside_) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    return;
  }
  if (!guard.fault_) {
    const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
    greg_t* const registers =
        static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    const std::uintptr_t top = registers[REG_RSP];
    if (signal == SIGSEGV && registers[REG_RIP] == 0) {
      return_to_caller(registers);
    }
    // Recorded first, since unwinding a ruined stack may fault again.
    Fault& fault = guard.fault_.emplace();
    fault.what = support::signal_name(signal);
    if (signal == SIGSEGV && address - top + 0x1000 < 0x11000) {
      fault = {Fault::Kind::kStackOverflow, "stack overflow"};
    } else if (signal == SIGSEGV || signal == SIGBUS) {
      fault.details = {
          address < 0x1'0000 && info->si_code != SI_KERNEL
              ? fmt::format("a null pointer was used, at offset {:#x}", address)
              : "a wild pointer was used"};
    }
    fault.stacks.push_back(capture_stack());
  }
  guard.leave();
}

void Guard::on_tick(int /*signal*/) {
  Guard& guard = *instance;
  if (guard.inside_ && guard.ticks_left_ > 0) {
    const bool is_busy =
        std::abs(guard.ticked_progress_ - guard.progress_) >= kEdgesOfABusyTick;
    guard.ticks_left_ = std::max<std::int64_t>(
        guard.ticks_left_ - (is_busy ? 1 : guard.stretch_), 0);
  }
  if (guard.inside_ && guard.is_out_of_time()) {
    guard.progress_ = 0;
  }
  const bool idle = guard.inside_ && guard.calls_ == guard.ticked_calls_ &&
                    guard.progress_ == guard.ticked_progress_;
  guard.ticked_calls_ = guard.calls_;
  guard.ticked_progress_ = guard.progress_;
  guard.idle_ticks_ = idle ? guard.idle_ticks_ + 1 : 0;
  // After so long inside libqemu, which has its own heap, ours is free to use.
  if (guard.idle_ticks_ == kTicksBeforeSampling) {
    guard.idle_stacks_.clear();
  } else if (guard.idle_ticks_ > kTicksBeforeSampling) {
    guard.idle_stacks_.push_back(capture_stack());
  }
  if (guard.idle_ticks_ == kTicksBeforeHang) {
    guard.record({Fault::Kind::kEndlessLoop,
                  "endless loop",
                  std::move(guard.idle_stacks_),
                  {"it ran for 3 s of processor time outside device code"}});
    guard.leave();
  }
}

}  // namespace ringside::qemu

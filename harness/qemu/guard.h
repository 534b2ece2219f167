#pragma once

#include <chrono>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/support/mapping.h"

namespace ringside::qemu {

/// Code addresses in this process, innermost first.
using Stack = std::vector<std::uintptr_t>;

/// The current stack. Safe in our signal handlers.
Stack capture_stack();

/// How a guarded call ended, when it did not return.
struct Fault {
  enum class Kind {
    kCrash,
    kSanitizer,
    kStackOverflow,
    kDeadlock,
    kEndlessLoop,
    kAbandoned,    ///< It ran out of brief patience.
    kUnsupported,  ///< The harness's failure, not the target's.
  };

  Kind kind = Kind::kCrash;
  std::string what;
  /// One, or for an endless loop several, taken as it went round.
  std::vector<Stack> stacks;
  std::vector<std::string> details;
  /// The address of a bad access.
  std::optional<std::uintptr_t> address;
};

/// Calls code that may crash, abort or never return, and survives it. The code
/// runs on a stack of the guard's, so that how deep it can go does not depend
/// on the caller. A process has at most one guard.
class Guard {
 public:
  /// `progress` changes for as long as the guarded code has a limit of its own
  /// on its work. A call that spins without changing it is an endless loop.
  explicit Guard(std::int64_t& progress);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

  /// Does nothing while there is a fault. `work` may be left by a jump, so it
  /// must own nothing.
  template <typename Work>
  void call(const Work& work) {
    call([](const void* erased) { (*static_cast<const Work*>(erased))(); },
         &work);
  }

  /// Once later calls have had this much processor time, `progress` is set to
  /// 0, so that the guarded code stops where it counts its work.
  /// While the count of work moves briskly, it lasts `stretch` times as long.
  void limit_time(std::optional<std::chrono::milliseconds> limit,
                  int stretch = 1);
  [[nodiscard]] bool is_out_of_time() const { return ticks_left_ == 0; }

  /// Keeps the first fault, and lets the call go on.
  void record(Fault fault);
  /// Ends the call at once, with the fault that was recorded.
  [[noreturn]] void leave();

  [[nodiscard]] const std::optional<Fault>& fault() const { return fault_; }
  void clear_fault() { fault_.reset(); }

 private:
  void call(void (*function)(const void*), const void* argument);
  static void on_crash(int signal, siginfo_t* info, void* context);
  static void on_tick(int signal);

  support::Mapping stack_;
  support::Mapping signal_stack_;
  volatile std::int64_t& progress_;
  /// Negative if there is no limit.
  volatile std::int64_t ticks_left_ = -1;
  volatile int stretch_ = 1;
  std::jmp_buf exit_{};
  volatile bool inside_ = false;
  std::optional<Fault> fault_;

  // The watchdog's view at its last tick.
  volatile std::uint64_t calls_ = 0;
  std::uint64_t ticked_calls_ = 0;
  std::int64_t ticked_progress_ = 0;
  unsigned idle_ticks_ = 0;
  std::vector<Stack> idle_stacks_;
};

}  // namespace ringside::qemu

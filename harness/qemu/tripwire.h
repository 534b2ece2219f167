#pragma once

#include <csignal>
#include <cstdint>
#include <map>
#include <span>

namespace ringside::qemu {

/// Notices whether any of some instructions of this process runs, by a
/// breakpoint on each. So it sees inlined and uninstrumented code alike, and
/// costs nothing when there is none. A process has at most one at a time, and a
/// Guard, which gets all other traps.
class Tripwire {
 public:
  /// Throws HarnessError if the code cannot be changed.
  explicit Tripwire(std::span<const std::uintptr_t> instructions);
  Tripwire(const Tripwire&) = delete;
  Tripwire& operator=(const Tripwire&) = delete;
  ~Tripwire();

  [[nodiscard]] bool tripped() const { return tripped_; }

 private:
  static void on_trap(int signal, siginfo_t* info, void* context);

  /// The bytes that the breakpoints replace.
  std::map<std::uintptr_t, std::uint8_t> originals_;
  struct sigaction previous_{};
  volatile bool tripped_ = false;
};

}  // namespace ringside::qemu

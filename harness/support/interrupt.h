#pragma once

#include <chrono>
#include <csignal>
#include <exception>

namespace ringside::support {

/// From now on SIGINT, SIGTERM and SIGHUP only set a flag, so that owners get
/// to clean up. A third such signal ends the process at once. Under nohup,
/// SIGHUP stays ignored.
void catch_interrupts();

/// Whether work should stop, for a signal or for a Deadline.
bool interrupted();

/// The signal that has asked for that, or 0.
int interrupting_signal();

/// While it lives, its time interrupts this process's work as Ctrl-C would.
/// There is one at a time.
class Deadline {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Deadline(Clock::time_point time) { move_to(time); }
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline() { move_to(Clock::time_point::max()); }

  static void move_to(Clock::time_point time);
};

/// While it lives, Ctrl-Z waits for its owner. The terminal does not stop
/// children that have process groups of their own.
class Suspension {
 public:
  Suspension();
  Suspension(const Suspension&) = delete;
  Suspension& operator=(const Suspension&) = delete;
  ~Suspension();

  [[nodiscard]] bool is_wanted() const;
  /// Stops this process, and returns when it is continued.
  void suspend() const;

 private:
  struct sigaction before_{};
};

/// Unwinds work that an interrupt has cut short.
struct Interrupted : std::exception {
  [[nodiscard]] const char* what() const noexcept override {
    return "interrupted";
  }
};

}  // namespace ringside::support

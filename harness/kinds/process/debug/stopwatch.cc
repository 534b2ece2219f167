#include "harness/kinds/process/debug/stopwatch.h"

#include <sys/time.h>

#include <csignal>
#include <ctime>
#include <utility>

namespace ringside::debug {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::microseconds kTick = 100ms;
/// On a busy machine, a process that could run may look asleep for a while.
constexpr int kPatienceWithSleep = 5;

volatile std::sig_atomic_t ticked = 0;

void tick_every(std::chrono::microseconds period) {
  const timeval interval{0, period.count()};
  const itimerval timer{interval, interval};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

}  // namespace

Stopwatch::Stopwatch() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { ticked = 1; };
  sigaction(SIGALRM, &action, nullptr);
  ticked = 0;
  tick_every(kTick);
}

Stopwatch::~Stopwatch() { tick_every(0us); }

bool Stopwatch::has_ticked() { return ticked != 0; }

bool Stopwatch::exceeds(pid_t process, std::chrono::nanoseconds limit) {
  ticked = 0;
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(process, &clock) != 0 ||
      clock_gettime(clock, &time) != 0) {
    return false;
  }
  const std::chrono::nanoseconds used = time.tv_sec * 1s + time.tv_nsec * 1ns;
  first_ = std::exchange(process_, process) != process ? used : first_;
  asleep_ = std::exchange(last_, used) == used ? asleep_ + kTick : 0ns;
  return used - first_ > limit || asleep_ > kPatienceWithSleep * limit;
}

}  // namespace ringside::debug

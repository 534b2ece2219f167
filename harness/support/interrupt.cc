#include "harness/support/interrupt.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace ringside::support {
namespace {

std::atomic<int> pending = 0;
std::atomic<bool> suspension_wanted = false;
std::atomic<Deadline::Clock::time_point> deadline =
    Deadline::Clock::time_point::max();
std::atomic<int> signals_seen = 0;

void on_signal(int signal) {
  pending = signal;
  if (++signals_seen >= 3) {
    _exit(128 + signal);
  }
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  sigaction(SIGHUP, nullptr, &action);
  const bool under_nohup = action.sa_handler == SIG_IGN;
  action = {};
  action.sa_handler = on_signal;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  if (!under_nohup) {
    sigaction(SIGHUP, &action, nullptr);
  }
  // So that a write fails with an error that can be told. Not SIG_IGN, which
  // children would inherit.
  action.sa_handler = [](int /*signal*/) {};
  sigaction(SIGPIPE, &action, nullptr);
  sigaction(SIGXFSZ, &action, nullptr);
}

bool interrupted() {
  const Deadline::Clock::time_point time = deadline;
  return pending != 0 || (time != Deadline::Clock::time_point::max() &&
                          Deadline::Clock::now() >= time);
}

int interrupting_signal() { return pending; }

void Deadline::move_to(Clock::time_point time) { deadline = time; }

Suspension::Suspension() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { suspension_wanted = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGTSTP, &action, &before_);
}

Suspension::~Suspension() { sigaction(SIGTSTP, &before_, nullptr); }

bool Suspension::is_wanted() const {
  return suspension_wanted && before_.sa_handler != SIG_IGN;
}

void Suspension::suspend() const {
  struct sigaction ours{};
  sigaction(SIGTSTP, &before_, &ours);
  raise(SIGTSTP);
  suspension_wanted = false;
  sigaction(SIGTSTP, &ours, nullptr);
}

}  // namespace ringside::support

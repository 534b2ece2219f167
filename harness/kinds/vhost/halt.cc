#include "harness/kinds/vhost/halt.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <thread>

#include "harness/native/thread.h"

namespace ringside::vhost {
namespace {

using namespace std::chrono_literals;

constexpr auto kPause = 100us;
/// Of pauses. A thread that waits for a disk, or in vfork, does not stop.
constexpr int kMostPauses = 30'000;

}  // namespace

Halt::Halt(Backend& backend, pid_t thread)
    : backend_(backend), thread_(thread) {
  if (backend_.program() == nullptr) {
    ptrace(PTRACE_SEIZE, thread_, 0, 0);
  }
  stop();
}

Halt::~Halt() {
  if (backend_.program() != nullptr) {
    resume();
    return;
  }
  native::Thread(thread_).stop_watching();
  // A watch's signal that is still on its way would end it, once untraced.
  while (status_ && native::has_pending(thread_, SIGTRAP) &&
         run(1ms) == Pause::kTime) {
  }
  ptrace(PTRACE_DETACH, thread_, 0, signal());
}

bool Halt::at_watch() const {
  return status_ && *status_ >> 16 == 0 &&
         native::is_watch(native::Thread(thread_).signal());
}

int Halt::signal() const {
  return !status_ || *status_ >> 16 != 0 || at_watch() ? 0 : WSTOPSIG(*status_);
}

bool Halt::poll() {
  int status = 0;
  const pid_t found = waitpid(thread_, &status, __WALL | WNOHANG);
  if (found > 0 && WIFSTOPPED(status)) {
    status_ = status;
  } else if (found > 0 && backend_.program() != nullptr) {
    backend_.program()->resume(thread_, status);
  }
  return found != 0;
}

void Halt::stop() {
  if (ptrace(PTRACE_INTERRUPT, thread_, 0, 0) != 0) {
    return;
  }
  for (int pauses = 0; pauses < kMostPauses && !poll(); ++pauses) {
    std::this_thread::sleep_for(kPause);
  }
}

void Halt::resume() {
  if (status_ && backend_.program() != nullptr && !at_watch()) {
    backend_.program()->resume(thread_, *status_);
  } else if (status_) {
    ptrace(PTRACE_CONT, thread_, 0, signal());
  }
  status_.reset();
}

native::Stack Halt::stack() const {
  return status_
             ? backend_.unwinder().unwind(thread_, native::regions_of(thread_))
             : native::Stack();
}

Halt::Pause Halt::run(std::chrono::nanoseconds work) {
  Threads& threads = backend_.threads();
  const auto before = threads.work();
  resume();
  for (int pauses = 0; pauses < kMostPauses && threads.work() - before < work;
       ++pauses) {
    std::this_thread::sleep_for(kPause);
    if (poll() && (!status_ || at_watch())) {
      return status_ ? Pause::kWatch : Pause::kLost;
    }
    resume();
    if (threads.asleep()) {
      stop();
      return Pause::kLost;
    }
  }
  stop();
  return !status_ ? Pause::kLost : at_watch() ? Pause::kWatch : Pause::kTime;
}

}  // namespace ringside::vhost

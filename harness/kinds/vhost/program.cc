#include "harness/kinds/vhost/program.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "harness/kinds/process/launcher.h"
#include "harness/native/sanitizers.h"
#include "harness/sandbox/addresses.h"
#include "harness/sandbox/privileges.h"
#include "harness/sandbox/process_status.h"
#include "harness/support/pipe.h"
#include "proxy/error.h"

namespace ringside::vhost {
namespace {

using proxy::HarnessError;
using support::Fd;

/// A check takes some 50 us, and a program can touch 100 MiB in this time.
constexpr std::chrono::milliseconds kMemoryCheckInterval(50);
constexpr off_t kLogKept = 64 << 10;

bool is_event(int status) { return status >> 16 != 0; }

void set_environment(const std::map<std::string, std::string>& all) {
  clearenv();
  for (const auto& [name, value] : all) {
    setenv(name.c_str(), value.c_str(), 1);
  }
}

void place_fds(std::map<int, int> fds) {
  const int spare = fds.rbegin()->first + 1;
  for (auto& fd : fds) {
    fd.second = fcntl(fd.second, F_DUPFD_CLOEXEC, spare);
  }
  close_range(0, ~0U, CLOSE_RANGE_CLOEXEC);
  for (const auto& [to, from] : fds) {
    dup2(from, to);
  }
}

/// Waits for a byte on `gate`, which says that it is traced.
[[noreturn]] void become_program(const Program::Launch& launch,
                                 const std::map<int, int>& fds, int gate) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, 0);
  if (char go = 0; read(gate, &go, 1) != 1) {
    _exit(127);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  // Waking it then does not preempt us, so it takes messages in batches.
  const sched_param priority{};
  sched_setscheduler(0, SCHED_BATCH, &priority);
  // A snapshot needs it, and so does an older AddressSanitizer where
  // vm.mmap_rnd_bits is 32.
  sandbox::fix_addresses();
  int errors = fds.at(STDERR_FILENO);
  try {
    if (launch.view != nullptr) {
      // In a view, /proc is read-only.
      sandbox::volunteer_for_oom_kill();
      launch.view->join();
    }
    if (!launch.folder.empty() && chdir(launch.folder.c_str()) != 0) {
      throw HarnessError::from_errno("entering " + launch.folder.string());
    }
    sandbox::enter(launch.policy);
    set_environment(launch.environment);
    place_fds(fds);
    errors = STDERR_FILENO;
    std::vector<char*> argv;
    argv.reserve(launch.arguments.size() + 1);
    for (const std::string& word : launch.arguments) {
      argv.push_back(const_cast<char*>(word.c_str()));
    }
    argv.push_back(nullptr);
    execv(argv[0], argv.data());
    throw HarnessError::from_errno("starting " + launch.arguments[0]);
  } catch (const std::exception& error) {
    dprintf(errors, "%s\n", error.what());
  }
  _exit(127);
}

}  // namespace

Program::Program(const Launch& launch, native::Unwinder& unwinder)
    : observer_(unwinder),
      log_(memfd_create("log", MFD_CLOEXEC)),
      hosted_(launch.hosted),
      memory_limit_(launch.policy.memory_limit) {
  if (!log_) {
    throw HarnessError::from_errno("making a log");
  }
  auto [theirs, ours] = support::Pipe();
  input_ = std::move(ours);
  fcntl(log_.get(), F_SETFL, O_APPEND);
  std::map<int, int> fds = launch.fds;
  fds.insert({{STDIN_FILENO, theirs.get()},
              {STDOUT_FILENO, log_.get()},
              {STDERR_FILENO, log_.get()}});
  pid_ = fork();
  if (pid_ == 0) {
    input_ = Fd();
    become_program(launch, fds, theirs.get());
  }
  if (pid_ < 0) {
    throw HarnessError::from_errno("starting " + launch.arguments[0]);
  }
  setpgid(pid_, pid_);
  threads_ = groups_ = {pid_};
  // Where tracing is forbidden, findings only lack their backtraces.
  traced_ =
      ptrace(PTRACE_SEIZE, pid_, 0,
             PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                 PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC) == 0;
  support::write_all(input_.get(), proxy::as_bytes("\n"));
}

Program::~Program() {
  for (const pid_t group : groups()) {
    do {
      kill(-group, SIGKILL);
    } while (waitpid(-group, nullptr, __WALL) > 0 || errno == EINTR);
  }
}

/// A command such as `timeout` or `setsid` starts a group of its own.
std::set<pid_t> Program::groups() const {
  std::set<pid_t> groups = {pid_};
  for (const pid_t process : processes()) {
    groups.insert(getpgid(process));
  }
  // getpgid fails for one that has just gone, and ours is not for killing.
  std::erase_if(groups,
                [](pid_t group) { return group <= 1 || group == getpgrp(); });
  return groups;
}

std::vector<pid_t> Program::processes() const {
  std::vector<pid_t> all;
  for (const pid_t thread : threads_) {
    // The first thread of a process, and still ours: execve ends others unseen.
    siginfo_t unused{};
    if (tgkill(thread, thread, 0) == 0 &&
        waitid(P_PID, thread, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) ==
            0) {
      all.push_back(thread);
    }
  }
  if (released_handle_ && syscall(SYS_pidfd_send_signal, released_handle_.get(),
                                  0, nullptr, 0) == 0) {
    all.push_back(released_);
  }
  // Without tracing, only the family tree leads to the rest.
  for (std::size_t i = 0; !traced_ && i < all.size(); ++i) {
    const std::vector<pid_t> children = sandbox::children_of(all[i]);
    all.insert(all.end(), children.begin(), children.end());
  }
  return all;
}

void Program::check_memory() {
  next_check_ = std::chrono::steady_clock::now() + kMemoryCheckInterval;
  groups_ = groups();
  // Its log is in memory too.
  const std::uint64_t logged = lseek(log_.get(), 0, SEEK_END);
  if (!over_limit_ &&
      (logged > memory_limit_ ||
       sandbox::over_limit_together(processes(), memory_limit_ - logged))) {
    over_limit_ = true;
    status_ = SIGKILL;
    for (const pid_t group : groups_) {
      kill(-group, SIGKILL);
    }
  }
}

std::optional<std::string> Program::excess() const {
  return over_limit_ ? std::optional(describe_limit()) : std::nullopt;
}

std::string Program::describe_limit() const {
  return fmt::format("used more than {} MiB of memory", memory_limit_ >> 20);
}

void Program::cover(pid_t process, process::Breakpoints& breakpoints) {
  if (std::exchange(breakpoints_, &breakpoints) == nullptr &&
      sandbox::ProcessStatus(process).number("TracerPid") == getpid()) {
    breakpoints.install(process::Tracee(process));
  }
}

void Program::resume(pid_t thread, int status) {
  if (!WIFSTOPPED(status)) {
    threads_.erase(thread);
    observer_.on_end(status);
    status_ = thread == pid_ ? std::optional(status) : status_;
    return;
  }
  threads_.insert(thread);
  ++stops_;
  if (hosted_) {
    if (status >> 16 == PTRACE_EVENT_EXEC &&
        !native::restore_sanitizer_options(thread)) {
      process::remove_chance(process::Tracee(thread));
    }
    ptrace(PTRACE_CONT, thread, 0, is_event(status) ? 0 : WSTOPSIG(status));
    return;
  }
  const bool is_ours = !is_event(status) && WSTOPSIG(status) == SIGTRAP &&
                       breakpoints_ != nullptr &&
                       breakpoints_->take_trap(process::Tracee(thread));
  ptrace(PTRACE_CONT, thread, 0,
         is_ours ? 0 : observer_.on_stop(thread, status));
}

bool Program::release(pid_t process) {
  int status = 0;
  if (!threads_.contains(process) ||
      ptrace(PTRACE_INTERRUPT, process, 0, 0) != 0 ||
      waitpid(process, &status, __WALL) != process) {
    return false;
  }
  ptrace(PTRACE_DETACH, process, 0, is_event(status) ? 0 : WSTOPSIG(status));
  threads_.erase(released_ = process);
  released_handle_ = Fd(static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
  return true;
}

std::optional<int> Program::attend() {
  for (const pid_t group : groups_) {
    int status = 0;
    for (pid_t thread = 0;
         (thread = waitpid(-group, &status, __WALL | WNOHANG)) > 0;) {
      resume(thread, status);
    }
  }
  if (is_check_due()) {
    check_memory();
  }
  return status_;
}

std::string Program::log() const {
  const off_t size = lseek(log_.get(), 0, SEEK_END);
  std::string text(std::clamp<off_t>(size - forgotten_, 0, kLogKept), '\0');
  if (!text.empty()) {
    text.resize(std::max<ssize_t>(
        pread(log_.get(), text.data(), text.size(), size - std::ssize(text)),
        0));
  }
  return text;
}

void Program::forget() {
  observer_.forget();
  forgotten_ = lseek(log_.get(), 0, SEEK_END);
  // Emptying it each time would have a page freed and made for each message.
  if (forgotten_ > kLogKept) {
    forgotten_ = 0;
    if (ftruncate(log_.get(), 0) != 0) {
      throw HarnessError::from_errno("emptying a log");
    }
  }
}

}  // namespace ringside::vhost

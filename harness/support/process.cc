#include "harness/support/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <sstream>

#include "harness/support/pipe.h"
#include "proxy/error.h"

namespace ringside::support {
namespace {

using proxy::HarnessError;

/// A copy of `fd` with a number of `lowest` or more.
Fd copy_above(int fd, int lowest) {
  Fd copy(fcntl(fd, F_DUPFD_CLOEXEC, lowest));
  if (!copy) {
    throw HarnessError::from_errno("opening files for a child process");
  }
  return copy;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) {
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_of(const Command& command) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!command.environment.contains({*entry, std::strcspn(*entry, "=")})) {
      entries.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : command.environment) {
    entries.push_back(fmt::format("{}={}", name, value));
  }
  return entries;
}

std::string contents_of(const Fd& file) {
  std::string text(lseek(file.get(), 0, SEEK_END), '\0');
  if (pread(file.get(), text.data(), text.size(), 0) < 0) {
    throw HarnessError::from_errno("reading a command's output");
  }
  return text;
}

}  // namespace

Child::Child(const Command& command) {
  // Everything is prepared first: after a fork, another thread's locks are
  // held.
  const auto environment = environment_of(command);
  const auto envp = c_strings(environment);
  const auto argv = c_strings(command.arguments);
  const Fd nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  auto wanted = command.fds;
  wanted.emplace(STDIN_FILENO, nothing.get());
  const int spare = std::max(wanted.rbegin()->first, STDERR_FILENO) + 1;
  std::vector<std::pair<int, Fd>> moves;
  moves.reserve(wanted.size());
  for (const auto& [to, from] : wanted) {
    moves.emplace_back(to, copy_above(from, spare));
  }
  auto [failure, failure_out] = Pipe();
  failure_out = copy_above(failure_out.get(), spare);

  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, command.orphan_signal);
    if (command.own_group) {
      setpgid(0, 0);
    }
    for (const auto& [to, from] : moves) {
      dup2(from.get(), to);
    }
    if (getppid() == parent) {
      execvpe(argv[0], argv.data(), envp.data());
    }
    const int code = errno;
    write_all(failure_out.get(), proxy::bytes_of(code));
    _exit(127);
  }
  if (pid_ < 0) {
    throw HarnessError::from_errno("starting " + command.arguments[0]);
  }
  failure_out = Fd();
  handle_ = Fd(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  if (int code = 0;
      TEMP_FAILURE_RETRY(read(failure.get(), &code, sizeof code)) > 0) {
    wait();
    errno = code;
    throw HarnessError::from_errno("starting " + command.arguments[0]);
  }
}

Child::Child(const std::function<void()>& body) : pid_(fork()) {
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    body();
    _exit(0);
  }
  if (pid_ < 0) {
    throw HarnessError::from_errno("starting a process");
  }
  handle_ = Fd(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
}

Child::~Child() {
  send(SIGKILL);
  wait();
}

void Child::send(int signal) const {
  if (!status_) {
    kill(pid_, signal);
  }
}

std::optional<int> Child::wait_for(std::chrono::milliseconds patience) {
  if (!status_) {
    pollfd ended{handle_.get(), POLLIN, 0};
    poll(&ended, 1, static_cast<int>(patience.count()));
    if (int status = 0; waitpid(pid_, &status, WNOHANG) == pid_) {
      status_ = status;
    }
  }
  return status_;
}

int Child::wait() {
  if (!status_) {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
    status_ = status;
  }
  return *status_;
}

Captured capture(Command command) {
  const Fd out(memfd_create("stdout", MFD_CLOEXEC));
  const Fd err(memfd_create("stderr", MFD_CLOEXEC));
  command.fds[STDOUT_FILENO] = out.get();
  command.fds[STDERR_FILENO] = err.get();
  const int status = Child(command).wait();
  return {status, contents_of(out), contents_of(err)};
}

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name)
                         : fmt::format("signal {}", signal);
}

std::string describe_status(int status) {
  return WIFSIGNALED(status)
             ? "was killed by " + signal_name(WTERMSIG(status))
             : fmt::format("exited with {}", WEXITSTATUS(status));
}

std::optional<Path> find_program(const std::string& name) {
  const char* variable = std::getenv("PATH");
  std::istringstream folders(variable != nullptr ? variable : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (Path path = Path(folder) / name; access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return std::nullopt;
}

void become(const std::vector<std::string>& arguments) {
  execv(arguments[0].c_str(), c_strings(arguments).data());
  throw HarnessError::from_errno("starting " + arguments[0]);
}

}  // namespace ringside::support

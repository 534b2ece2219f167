#include "harness/kinds/process/tracee.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "harness/native/thread.h"
#include "harness/sandbox/addresses.h"
#include "harness/support/fd.h"
#include "harness/support/mapping.h"
#include "harness/support/pipe.h"
#include "proxy/error.h"

namespace ringside::process {
namespace {

using proxy::HarnessError;

constexpr Address kCalls = kStub + kPageSize;
constexpr std::size_t kCallsAtOnce = 64;

/// Makes each Syscall in the table at rbx, up to a negative number, and puts
/// its result in the number's place.
constexpr std::uint8_t kStubCode[] = {
    0x48, 0x8b, 0x03,        // again: mov rax, [rbx]
    0x48, 0x85, 0xc0,        //        test rax, rax
    0x78, 0x23,              //        js done
    0x48, 0x8b, 0x7b, 0x08,  //        mov rdi, [rbx + 8]
    0x48, 0x8b, 0x73, 0x10,  //        mov rsi, [rbx + 16]
    0x48, 0x8b, 0x53, 0x18,  //        mov rdx, [rbx + 24]
    0x4c, 0x8b, 0x53, 0x20,  //        mov r10, [rbx + 32]
    0x4c, 0x8b, 0x43, 0x28,  //        mov r8, [rbx + 40]
    0x4c, 0x8b, 0x4b, 0x30,  //        mov r9, [rbx + 48]
    0x0f, 0x05,              //        syscall
    0x48, 0x89, 0x03,        //        mov [rbx], rax
    0x48, 0x83, 0xc3, 0x38,  //        add rbx, 56
    0xeb, 0xd5,              //        jmp again
    0xcc,                    // done:  int3
};
constexpr std::uint64_t kTrapFlag = 0x100;

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) {
    pointers.push_back(const_cast<char*>(word.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

struct Failure {
  int exec_error;
  char set_up[512];
};

[[noreturn]] void become(const Launch& launch, int gate, Failure& failure) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::uint8_t go = 0;
  try {
    if (!support::read_all(gate, {&go, 1})) {
      throw HarnessError::from_errno("waiting for the tracer");
    }
    if (!sandbox::fix_addresses()) {
      throw HarnessError(sandbox::kHowToFixAddresses);
    }
    if (launch.set_up) {
      launch.set_up();
    }
    execve(launch.program.c_str(), pointers_to(launch.arguments).data(),
           pointers_to(launch.environment).data());
    failure.exec_error = errno;
  } catch (const std::exception& error) {
    std::strncpy(failure.set_up, error.what(), sizeof failure.set_up - 1);
  }
  _exit(127);
}

void run_to_trap(const Tracee& tracee) {
  for (Stop stop; stop.kind != Stop::Kind::kSignal || stop.value != SIGTRAP;) {
    tracee.resume();
    stop = tracee.wait();
    if (stop.gone() ||
        (stop.kind == Stop::Kind::kSignal && stop.value == SIGSEGV)) {
      throw HarnessError("the program died in a system call of ours");
    }
  }
}

}  // namespace

Syscall Syscall::in(const Registers& r) {
  return {static_cast<std::int64_t>(r.orig_rax),
          {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}};
}

void Syscall::put_in(Registers& r) const {
  r.orig_rax = number;
  std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(arguments);
}

Registers before_syscall(Registers registers) {
  if (static_cast<std::int64_t>(registers.orig_rax) >= 0 &&
      static_cast<std::int64_t>(registers.rax) == -ENOSYS) {
    registers.rax = std::exchange(registers.orig_rax, -1);
    registers.rip -= 2;
  }
  return registers;
}

std::optional<Stop> wait_for_stop(pid_t task) {
  int status = 0;
  rusage usage{};
  Stop stop{wait4(task, &status, __WALL, &usage)};
  if (stop.task < 0) {
    if (errno == EINTR) {
      return std::nullopt;
    }
    throw HarnessError::from_errno("waiting for the program");
  }
  stop.faults = usage.ru_minflt + usage.ru_majflt;
  stop.peak_bytes = usage.ru_maxrss * 1024;
  if (!WIFSTOPPED(status)) {
    stop.kind = WIFEXITED(status) ? Stop::Kind::kExited : Stop::Kind::kKilled;
    stop.value = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    return stop;
  }
  switch (const int event = status >> 16) {
    case 0:
      stop.value = WSTOPSIG(status);
      stop.kind =
          (stop.value & 0x80) != 0 ? Stop::Kind::kSyscall : Stop::Kind::kSignal;
      break;
    case PTRACE_EVENT_SECCOMP:
      stop.kind = Stop::Kind::kFiltered;
      break;
    case PTRACE_EVENT_STOP:
      stop.kind = Stop::Kind::kInterrupted;
      break;
    default:
      unsigned long other = 0;
      ptrace(PTRACE_GETEVENTMSG, stop.task, 0, &other);
      stop.kind =
          event == PTRACE_EVENT_EXEC ? Stop::Kind::kExec : Stop::Kind::kNewTask;
      stop.value = static_cast<int>(other);
  }
  return stop;
}

Tracee Tracee::launch(const Launch& launch) {
  const auto shared = support::Mapping::shared(sizeof(Failure));
  Failure& failure = *shared.as<Failure>();
  const auto [gate, opener] = support::Pipe();
  const Tracee child(::fork());
  if (child.id_ == 0) {
    become(launch, gate.get(), failure);
  }
  if (child.id_ < 0) {
    throw HarnessError::from_errno("starting the program");
  }
  if (ptrace(PTRACE_SEIZE, child.id_, 0,
             PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACESECCOMP |
                 PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                 PTRACE_O_TRACECLONE) != 0) {
    const HarnessError error = HarnessError::from_errno(
        "tracing the program (see the sysctl kernel.yama.ptrace_scope)");
    child.kill();
    throw HarnessError(error);
  }
  support::write_all(opener.get(), proxy::as_bytes("1"));
  for (Stop stop; (stop = child.wait()).kind != Stop::Kind::kExec;
       child.resume()) {
    if (stop.gone() && failure.exec_error != 0) {
      throw proxy::UserError(launch.program, "",
                             fmt::format("cannot be executed: {}",
                                         std::strerror(failure.exec_error)));
    }
    if (stop.gone()) {
      throw HarnessError(
          fmt::format("starting the program: {}", failure.set_up));
    }
  }
  child.prepare();
  return child;
}

void Tracee::resume(Resume how, int signal) const {
  ptrace(how == Resume::kFreely      ? PTRACE_CONT
         : how == Resume::kToSyscall ? PTRACE_SYSCALL
                                     : PTRACE_SINGLESTEP,
         id_, 0, signal);
}

Stop Tracee::wait() const {
  std::optional<Stop> stop;
  while (!(stop = wait_for_stop(id_))) {
  }
  return *stop;
}

bool Tracee::interrupt() const {
  Registers registers{};
  const auto is_stopped = [&] {
    return ptrace(PTRACE_GETREGS, id_, 0, &registers) == 0;
  };
  if (is_stopped() || ptrace(PTRACE_INTERRUPT, id_, 0, 0) != 0) {
    return is_stopped();
  }
  // One that is in vfork, or has ended before its threads, never stops.
  for (int tries = 0; tries < 5000 && !is_stopped(); ++tries) {
    usleep(1000);
  }
  return is_stopped();
}

void Tracee::kill() const {
  // If someone else has killed it, its id may be another process's by now.
  if (siginfo_t unused{};
      waitid(P_PID, id_, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
    return;
  }
  ::kill(id_, SIGKILL);
  for (int status = 0; TEMP_FAILURE_RETRY(waitpid(id_, &status, __WALL)) > 0 &&
                       WIFSTOPPED(status);) {
  }
}

proxy::Bytes Tracee::vector_registers() const {
  std::array<std::uint8_t, 16384> area{};
  iovec span{area.data(), area.size()};
  ptrace(PTRACE_GETREGSET, id_, NT_X86_XSTATE, &span);
  return {area.begin(), area.begin() + span.iov_len};
}

void Tracee::set_vector_registers(proxy::ByteView area) const {
  iovec span{const_cast<std::uint8_t*>(area.data()), area.size()};
  ptrace(PTRACE_SETREGSET, id_, NT_X86_XSTATE, &span);
}

std::uint64_t Tracee::signal_mask() const {
  std::uint64_t mask = 0;
  ptrace(PTRACE_GETSIGMASK, id_, sizeof mask, &mask);
  return mask;
}

void Tracee::set_signal_mask(std::uint64_t mask) const {
  ptrace(PTRACE_SETSIGMASK, id_, sizeof mask, &mask);
}

bool Tracee::read(Address from, std::span<std::uint8_t> bytes) const {
  const iovec ours{bytes.data(), bytes.size()};
  const iovec theirs{reinterpret_cast<void*>(from), bytes.size()};
  return process_vm_readv(id_, &ours, 1, &theirs, 1, 0) == std::ssize(bytes);
}

bool Tracee::write(Address to, proxy::ByteView bytes) const {
  const iovec ours{const_cast<std::uint8_t*>(bytes.data()), bytes.size()};
  const iovec theirs{reinterpret_cast<void*>(to), bytes.size()};
  return process_vm_writev(id_, &ours, 1, &theirs, 1, 0) == std::ssize(bytes);
}

std::string Tracee::read_string(Address from, std::size_t limit) const {
  std::string text;
  for (std::array<std::uint8_t, 256> block; text.size() < limit;) {
    const Address at = from + text.size();
    const auto part = std::span(block).first(block.size() - at % block.size());
    if (!read(at, part)) {
      break;
    }
    const auto end = std::find(part.begin(), part.end(), 0);
    text.append(part.begin(), end);
    if (end != part.end()) {
      break;
    }
  }
  return text.substr(0, limit);
}

void Tracee::prepare() const {
  resume(Resume::kToSyscall);
  std::ignore = wait();  // Now execve has returned.
  const Registers saved = registers();
  const auto original = read_value<std::array<std::uint8_t, 3>>(saved.rip);
  Registers changed = saved;
  Syscall{SYS_mmap,
          {kStub, kStubSize, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, ~0ULL}}
      .put_in(changed);
  changed.rax = std::exchange(changed.orig_rax, -1);
  const auto call = [&] {
    set_registers(changed);
    run_to_trap(*this);
    return registers().rax;
  };
  bool ready = patch(saved.rip, proxy::as_bytes("\x0f\x05\xcc")) &&
               call() == kStub && write(kStub, kStubCode);
  changed.rax = SYS_mprotect;
  changed.rsi = kPageSize;
  changed.rdx = PROT_READ | PROT_EXEC;
  if (!ready || call() != 0 || !patch(saved.rip, original)) {
    throw HarnessError("cannot put code into the program");
  }
  set_registers(saved);
}

std::vector<std::int64_t> Tracee::inject(std::span<const Syscall> calls) const {
  const Registers saved = before_syscall(registers());
  Registers changed = saved;
  changed.orig_rax = -1;
  changed.rip = kStub;
  changed.rbx = kCalls;
  changed.eflags &= ~kTrapFlag;
  std::vector<std::int64_t> results;
  while (results.size() < calls.size()) {
    const auto rest = calls.subspan(results.size());
    std::vector<Syscall> table(
        rest.begin(), rest.begin() + std::min(rest.size(), kCallsAtOnce));
    table.push_back({-1});
    const std::span bytes(reinterpret_cast<std::uint8_t*>(table.data()),
                          table.size() * sizeof(Syscall));
    write(kCalls, bytes);
    set_registers(changed);
    run_to_trap(*this);
    read(kCalls, bytes);
    table.pop_back();
    for (const Syscall& made : table) {
      results.push_back(made.number);
    }
  }
  set_registers(saved);
  return results;
}

std::int64_t Tracee::inject(const Syscall& call) const {
  return inject(std::span(&call, 1)).front();
}

Address Tracee::stage(proxy::ByteView bytes) const {
  write(kStaged, bytes.first(std::min<std::size_t>(bytes.size(), kPageSize)));
  return kStaged;
}

Tracee Tracee::fork() const {
  const std::int64_t result = inject({SYS_clone, {CLONE_PARENT | SIGCHLD}});
  if (result < 0) {
    errno = static_cast<int>(-result);
    throw HarnessError::from_errno("copying the program");
  }
  const Tracee copy(static_cast<pid_t>(result));
  std::ignore = copy.wait();
  copy.set_registers(registers());
  return copy;
}

}  // namespace ringside::process

#include "harness/kinds/process/supervisor.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>

#include "harness/native/sanitizers.h"
#include "harness/native/thread.h"
#include "harness/sandbox/process_status.h"
#include "harness/sandbox/sandbox.h"
#include "proxy/text.h"

namespace ringside::process {
namespace {

using namespace std::chrono_literals;

constexpr auto kTick = 10ms;
/// Then the timer stops, since nothing is running.
constexpr int kMostUnseenTicks = 100;
/// Allowed for each breakpoint: about ten times what one costs.
constexpr auto kTimeATrap = 100us;

volatile std::sig_atomic_t ticks = kMostUnseenTicks;

void set_timer(std::chrono::microseconds period) {
  const itimerval timer{{0, period.count()}, {0, period.count()}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void count_tick(int /*signal*/) {
  ticks = ticks + 1;
  if (ticks == kMostUnseenTicks) {
    set_timer(0us);
  }
}

bool take_tick() {
  const int seen = ticks;
  if (seen != 0) {
    ticks = 0;
  }
  if (seen >= kMostUnseenTicks - 1) {
    set_timer(kTick);
  }
  return seen != 0;
}

bool is_asleep(pid_t task) {
  const char state = native::state_of(task);
  return state != 'R' && state != 't' && state != 'X';
}

/// In clock ticks.
std::uint64_t work_of(pid_t task) {
  constexpr std::size_t kUserTime = 11;
  const std::string stat = read_proc(task, fmt::format("task/{}/stat", task));
  const auto words =
      proxy::split_words(std::string_view(stat).substr(stat.rfind(')') + 1));
  return words.size() > kUserTime + 1
             ? proxy::parse_number(words[kUserTime]).value_or(0) +
                   proxy::parse_number(words[kUserTime + 1]).value_or(0)
             : 0;
}

}  // namespace

Supervisor::Supervisor(World& world, std::uint64_t memory_limit,
                       native::Unwind unwind)
    : world_(world),
      memory_limit_(memory_limit),
      unwind_(std::move(unwind)),
      caught_(unwind_) {
  struct sigaction action{};
  action.sa_handler = count_tick;
  sigaction(SIGALRM, &action, nullptr);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // We and the program take turns, which is several times as fast on one core.
  cpu_set_t core{};
  CPU_SET(sched_getcpu(), &core);
  sched_setaffinity(0, sizeof core, &core);
}

void Supervisor::adopt(Tracee process, Replica* replica) {
  next_ = first_ = process;
  tasks_ = {{process.id(), {}}};
  world_.alone = alone_ = true;
  kills_its_own_ = disturbed_ = handled_a_fault_ = false;
  gone_.clear();
  caught_.clear();
  carry_on(replica);
  restart_clock();
}

bool Supervisor::has_children() const {
  return std::ranges::any_of(
      tasks_, [](const auto& entry) { return entry.second.process != 0; });
}

void Supervisor::carry_on(Replica* replica) {
  replica_ = replica;
  in_call_.reset();
}

void Supervisor::restart_clock() {
  spent_ = {};
  idle_ticks_ = 0;
  traps_before_ = breakpoints != nullptr ? breakpoints->traps() : 0;
  clocks_.clear();
}

void Supervisor::set_tripwires(native::Tripwires& tripwires) {
  tripwires_ = &tripwires;
  for (const auto& [id, task] : tasks_) {
    if (Tracee(id).interrupt()) {
      tripwires.set(id);
    }
  }
}

void Supervisor::end() {
  const bool kept = alone_ && replica_ != nullptr;
  for (const pid_t task : early_) {
    tasks_[task];
  }
  std::erase_if(tasks_, [&](const auto& entry) {
    return kept || kill(entry.first, SIGKILL) != 0;
  });
  while (!tasks_.empty()) {
    if (const auto stop = wait_for_stop(-1); stop && stop->gone()) {
      tasks_.erase(stop->task);
    } else if (stop) {
      tasks_[stop->task];
      kill(stop->task, SIGKILL);
    }
  }
  if (!kept && replica_ != nullptr) {
    replica_->disown();
  }
  tasks_.clear();
  early_.clear();
  replica_ = nullptr;
  tripwires_ = nullptr;
}

Ending Supervisor::run(Duration limit) {
  std::optional<Ending> ending;
  if (const Tracee next = std::exchange(next_, Tracee()); in_call_) {
    ending = on_call(next, *std::exchange(in_call_, std::nullopt));
  } else if (next.id() != 0) {
    next.resume();
  }
  while (!ending) {
    if (take_tick()) {
      ending = on_tick(limit);
    } else if (const auto stop = wait_for_stop(alone_ ? first_.id() : -1)) {
      ending = on_stop(*stop);
    }
  }
  return *ending;
}

std::optional<Ending> Supervisor::on_tick(Duration limit) {
  std::uint64_t memory = 0;
  bool idle = true;
  const auto count_time = [&](pid_t process) {
    clockid_t clock = 0;
    timespec time{};
    if (clock_getcpuclockid(process, &clock) == 0 &&
        clock_gettime(clock, &time) == 0) {
      const Duration now = 1s * time.tv_sec + 1ns * time.tv_nsec;
      const auto last = clocks_.try_emplace(process, now).first;
      spent_ += now - std::exchange(last->second, now);
    }
  };
  // The first tick can come at any time, and only starts the clocks.
  const bool first = clocks_.empty();
  count_time(0);
  for (const auto& [id, task] : tasks_) {
    if (id == first_.id() || id == task.process) {
      count_time(id);
      memory += first ? 0 : sandbox::resident_bytes(id).value_or(0);
    }
    idle = idle && !first && (task.parked || is_asleep(id));
  }
  idle_ticks_ = idle ? idle_ticks_ + 1 : 0;
  spent_ += idle ? kTick : 0ms;
  if (memory > memory_limit_) {
    return Ending{Ending::Kind::kOutOfMemory};
  }
  const bool waits_for_client =
      std::any_of(tasks_.begin(), tasks_.end(),
                  [](const auto& entry) { return entry.second.parked; });
  if (idle_ticks_ > 1 && world_.state.serving &&
      (waits_for_client || world_.hung_up())) {
    return Ending{Ending::Kind::kServed};
  }
  const std::size_t traps =
      breakpoints != nullptr ? breakpoints->traps() - traps_before_ : 0;
  if (spent_ <= limit + kTimeATrap * traps) {
    return std::nullopt;
  }
  const bool blocked = idle_ticks_ * kTick > limit / 2;
  return check_caught(caught_.recurs())
      .value_or(
          Ending{blocked ? Ending::Kind::kBlocked : Ending::Kind::kOutOfTime, 0,
                 stuck_task(blocked)});
}

/// Those that sleep mostly wait for the ones that they started.
pid_t Supervisor::stuck_task(bool blocked) const {
  std::pair<std::uint64_t, pid_t> best{0, first_.id()};
  for (const auto& [id, task] : tasks_) {
    const std::uint64_t rank = task.parked     ? 0
                               : blocked       ? task.serial
                               : is_asleep(id) ? 0
                                               : work_of(id) + 1;
    best = rank > best.first ? std::pair(rank, id) : best;
  }
  return best.second;
}

std::optional<Ending> Supervisor::check_caught(bool anyhow) {
  const auto& fault = caught_.last();
  if (!fault || (caught_.retried() && !caught_.recurs())) {
    return std::nullopt;
  }
  const bool stopped =
      tasks_.contains(fault->thread) && Tracee(fault->thread).interrupt();
  if (anyhow || (stopped && caught_.is_in_handler(unwind_(fault->thread)))) {
    return Ending{Ending::Kind::kCaught, fault->signal,
                  stopped ? fault->thread : 0};
  }
  return std::nullopt;
}

std::optional<Ending> Supervisor::follow_signals(const Request& request) {
  const auto& fault = caught_.last();
  switch (request.call.number) {
    case SYS_kill:
    case SYS_tkill:
    case SYS_tgkill:
      kills_its_own_ |=
          request[request.call.number == SYS_tgkill ? 2 : 1] == SIGKILL;
      break;
    case SYS_rt_sigreturn:
      if (fault && fault->instruction ==
                       request.task.read_value<Address>(
                           request.stack +
                           offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]))) {
        caught_.note_retry();
      }
      break;
    case SYS_exit:
    case SYS_exit_group:
    case SYS_execve:
      // One that jumps out of its handler only to fail has not gone on.
      if (fault && !caught_.retried() && tasks_.contains(fault->thread) &&
          tasks_[fault->thread].process == request.process) {
        return check_caught(request.call.number == SYS_exit_group &&
                            request[0] != 0);
      }
      break;
    default:
      break;
  }
  return std::nullopt;
}

std::optional<Ending> Supervisor::on_stop(const Stop& stop) {
  const Tracee task(stop.task);
  const auto known = tasks_.find(stop.task);
  if (known == tasks_.end()) {
    if (!stop.gone()) {
      early_.push_back(stop.task);
    }
    return std::nullopt;
  }
  faults_ = stop.faults;
  if (stop.gone()) {
    return on_gone(stop);
  }
  if (stop.peak_bytes > memory_limit_) {
    return Ending{Ending::Kind::kOutOfMemory};
  }
  Task& state = known->second;
  switch (stop.kind) {
    case Stop::Kind::kFiltered:
      return on_call(task, task.registers());
    case Stop::Kind::kSignal:
      return on_signal(stop);
    case Stop::Kind::kNewTask:
      return on_new_task(stop);
    case Stop::Kind::kExec:
      // A thread that calls execve takes its process's id.
      if (stop.value != stop.task) {
        tasks_.erase(stop.value);
      }
      state = {state.process, state.serial};
      if (native::restore_sanitizer_options(stop.task)) {
        break;
      }
      task.prepare();
      remove_chance(task);
      world_.on_exec(state.process, stop.task);
      if (tripwires_ != nullptr) {
        tripwires_->set(stop.task);
      }
      break;
    case Stop::Kind::kSyscall:
      if (state.original) {
        Registers registers = task.registers();
        std::exchange(state.original, std::nullopt)->put_in(registers);
        task.set_registers(registers);
        if (state.then) {
          state.then(static_cast<std::int64_t>(registers.rax));
        }
      }
      break;
    default:
      break;
  }
  task.resume();
  return std::nullopt;
}

std::optional<Ending> Supervisor::on_gone(const Stop& stop) {
  const pid_t process = tasks_[stop.task].process;
  tasks_.erase(stop.task);
  gone_.insert(stop.task);
  const bool killed = stop.kind == Stop::Kind::kKilled;
  const bool from_outside = killed && stop.value == SIGKILL && !kills_its_own_;
  disturbed_ |= from_outside;
  if (stop.task == first_.id() || stop.task == process) {
    world_.on_exit(process);
  }
  if (stop.task == first_.id()) {
    exit_code_ = stop.value;
    if (replica_ != nullptr) {
      replica_->disown();
    }
    if (from_outside) {
      return Ending{Ending::Kind::kKilled};
    }
    if (killed) {
      return check_caught(true).value_or(
          Ending{Ending::Kind::kSignal, stop.value});
    }
  }
  return tasks_.empty() ? Ending{Ending::Kind::kExited, exit_code_}
                        : check_served();
}

std::optional<Ending> Supervisor::on_new_task(const Stop& stop) {
  world_.alone = alone_ = false;
  const Tracee child(stop.value);
  if (std::erase(early_, child.id()) != 0 || !child.wait().gone()) {
    const pid_t parent = tasks_[stop.task].process;
    const bool thread = sandbox::ProcessStatus(child.id()).number("Tgid") !=
                        static_cast<std::uint64_t>(child.id());
    tasks_[child.id()] = {thread ? parent : child.id(),
                          tasks_.size() + gone_.size()};
    if (!thread) {
      world_.on_fork(parent, child.id());
    }
    if (tasks_.size() > kMostTasks) {
      return Ending{Ending::Kind::kTooManyTasks};
    }
    child.resume();
  }
  Tracee(stop.task).resume();
  return std::nullopt;
}

std::optional<Ending> Supervisor::on_signal(const Stop& stop) {
  const Tracee task(stop.task);
  if (stop.value == SIGTRAP &&
      ((breakpoints != nullptr && breakpoints->take_trap(task)) ||
       (tripwires_ != nullptr && tripwires_->take_trap(stop.task)))) {
    task.resume();
    return std::nullopt;
  }
  const siginfo_t signal = native::Thread(stop.task).signal();
  const std::optional<pid_t> sender = native::sender_of(signal);
  if (sender && !tasks_.contains(*sender) && !gone_.contains(*sender)) {
    task.resume();
    return std::nullopt;
  }
  if (native::is_watch(signal)) {
    next_ = task;
    return Ending{Ending::Kind::kWatch, 0, stop.task};
  }
  if (native::is_fault_signal(stop.value)) {
    if (native::has_handler(stop.task, stop.value)) {
      caught_.note(stop.task);
      handled_a_fault_ = true;
    } else if (const auto& fault = caught_.last();
               fault && sender && fault->instruction == task.registers().rip) {
      // Its handler has raised it again, and returned.
      return Ending{Ending::Kind::kCaught, fault->signal, stop.task};
    } else {
      return check_caught(false).value_or(
          Ending{Ending::Kind::kSignal, stop.value, stop.task});
    }
  }
  if (replica_ != nullptr) {
    replica_->spoil("it handles a signal");
  }
  task.resume(Tracee::Resume::kFreely, stop.value);
  return std::nullopt;
}

std::optional<Ending> Supervisor::check_served() const {
  const std::size_t parked =
      std::count_if(tasks_.begin(), tasks_.end(),
                    [](const auto& entry) { return entry.second.parked; });
  if (parked == tasks_.size() || (parked != 0 && world_.hung_up())) {
    return Ending{Ending::Kind::kServed};
  }
  return std::nullopt;
}

std::optional<Ending> Supervisor::on_call(Tracee task, Registers registers) {
  Task& state = tasks_[task.id()];
  const Request request{task, state.process, Syscall::in(registers),
                        registers.rsp};
  if (const auto ending = follow_signals(request)) {
    return ending;
  }
  // The loader closes each library that it has mapped.
  if (tripwires_ != nullptr && request.call.number == SYS_close) {
    tripwires_->set(task.id());
  }
  if (alone_ && (request.call.number == SYS_exit_group ||
                 request.call.number == SYS_exit)) {
    return Ending{Ending::Kind::kExited, static_cast<std::uint8_t>(request[0])};
  }
  const std::optional<Answer> for_pid = answer_for_pid(
      request, first_.id(), [this](pid_t id) { return tasks_.contains(id); });
  Answer answer = for_pid ? *for_pid : world_.answer(request);
  if (std::holds_alternative<Step>(answer)) {
    next_ = task;
    in_call_ = registers;
    caught_.clear();
    return Ending{Ending::Kind::kStep, 0, task.id()};
  }
  if (std::holds_alternative<Park>(answer)) {
    state.parked = true;
    return check_served();
  }
  auto* const other = std::get_if<Replace>(&answer);
  if (const auto* result = std::get_if<std::int64_t>(&answer)) {
    registers.orig_rax = -1;
    registers.rax = *result;
    task.set_registers(registers);
  } else if (replica_ != nullptr) {
    replica_->note(other != nullptr ? other->call : request.call);
  }
  if (other != nullptr) {
    state.original = request.call;
    state.then = std::move(other->then);
    other->call.put_in(registers);
    task.set_registers(registers);
  }
  task.resume(other != nullptr ? Tracee::Resume::kToSyscall
                               : Tracee::Resume::kFreely);
  return alone_ ? std::nullopt : check_served();
}

}  // namespace ringside::process

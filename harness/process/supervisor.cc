#include "harness/process/supervisor.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "harness/sandbox/process_status.h"
#include "harness/sandbox/sandbox.h"
#include "proxy/text.h"

namespace ringside::process {
namespace {

using namespace std::chrono_literals;
using Kind = Ending::Kind;

constexpr auto kTick = 10ms;
/// Then the timer stops, since nothing is running.
constexpr int kMostUnseenTicks = 100;
/// Allowed for each breakpoint: about ten times what one costs.
constexpr auto kTimeATrap = 100us;

constexpr int kFatalSignals[] = {SIGSEGV, SIGBUS,  SIGILL, SIGFPE,
                                 SIGABRT, SIGTRAP, SIGSYS, SIGXFSZ};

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
  const std::string stat = read_proc(task, "stat");
  const std::size_t state = stat.rfind(')') + 2;
  return state < stat.size() && stat[state] != 'R' && stat[state] != 't';
}

bool has_handler(pid_t task, int signal) {
  const std::string status = read_proc(task, "status");
  const std::size_t at = status.find("SigCgt:\t");
  return at != status.npos &&
         (proxy::parse_hex_number(status.substr(at + 8, 16)).value_or(0) >>
              (signal - 1) &
          1) != 0;
}

}  // namespace

Supervisor::Supervisor(World& world, std::uint64_t memory_limit)
    : world_(world), memory_limit_(memory_limit) {
  struct sigaction action {};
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
  carry_on(replica);
  restart_clock();
}

void Supervisor::carry_on(Replica* replica) {
  replica_ = replica;
  in_call_.reset();
}

void Supervisor::restart_clock() {
  spent_ = {};
  idle_ticks_ = 0;
  clocks_.clear();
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
}

Ending Supervisor::run(Duration limit) {
  std::optional<Ending> ending;
  if (in_call_) {
    ending = on_call(next_, *std::exchange(in_call_, std::nullopt));
  } else {
    next_.resume();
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
    return Ending{Kind::kOutOfMemory};
  }
  const bool waits_for_client =
      std::any_of(tasks_.begin(), tasks_.end(),
                  [](const auto& entry) { return entry.second.parked; });
  if (idle_ticks_ > 1 && world_.state.serving &&
      (waits_for_client || world_.hung_up())) {
    return Ending{Kind::kServed};
  }
  if (spent_ >
      limit +
          kTimeATrap * (breakpoints != nullptr ? breakpoints->traps() : 0)) {
    return Ending{
        idle_ticks_ * kTick > limit / 2 ? Kind::kBlocked : Kind::kOutOfTime, 0,
        first_.id()};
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
    return Ending{Kind::kOutOfMemory};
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
      state = {state.process};
      task.prepare();
      remove_chance(task);
      world_.on_exec(state.process, stop.task);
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
  if (stop.task == first_.id() || stop.task == process) {
    world_.on_exit(process);
  }
  if (stop.task == first_.id()) {
    exit_code_ = stop.value;
    if (replica_ != nullptr) {
      replica_->disown();
    }
    if (stop.kind == Stop::Kind::kKilled) {
      return Ending{Kind::kSignal, stop.value};
    }
  }
  return tasks_.empty() ? Ending{Kind::kExited, exit_code_} : check_served();
}

std::optional<Ending> Supervisor::on_new_task(const Stop& stop) {
  world_.alone = alone_ = false;
  const Tracee child(stop.value);
  if (std::erase(early_, child.id()) != 0 || !child.wait().gone()) {
    const pid_t parent = tasks_[stop.task].process;
    const bool thread = sandbox::ProcessStatus(child.id()).number("Tgid") !=
                        static_cast<std::uint64_t>(child.id());
    tasks_[child.id()] = {thread ? parent : child.id()};
    if (!thread) {
      world_.on_fork(parent, child.id());
    }
    if (tasks_.size() > kMostTasks) {
      return Ending{Kind::kTooManyTasks};
    }
    child.resume();
  }
  Tracee(stop.task).resume();
  return std::nullopt;
}

std::optional<Ending> Supervisor::on_signal(const Stop& stop) {
  const Tracee task(stop.task);
  if (stop.value == SIGTRAP && breakpoints != nullptr &&
      breakpoints->take_trap(task)) {
    task.resume();
    return std::nullopt;
  }
  if (std::count(std::begin(kFatalSignals), std::end(kFatalSignals),
                 stop.value) != 0 &&
      !has_handler(stop.task, stop.value)) {
    return Ending{Kind::kSignal, stop.value, stop.task};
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
    return Ending{Kind::kServed};
  }
  return std::nullopt;
}

std::optional<Ending> Supervisor::on_call(Tracee task, Registers registers) {
  Task& state = tasks_[task.id()];
  const Request request{task, state.process, Syscall::in(registers),
                        registers.rsp};
  if (alone_ && (request.call.number == SYS_exit_group ||
                 request.call.number == SYS_exit)) {
    return Ending{Kind::kExited, static_cast<std::uint8_t>(request[0])};
  }
  const std::optional<Answer> for_pid = answer_for_pid(
      request, first_.id(), [this](pid_t id) { return tasks_.contains(id); });
  Answer answer = for_pid ? *for_pid : world_.answer(request);
  if (std::holds_alternative<Step>(answer)) {
    next_ = task;
    in_call_ = registers;
    return Ending{Kind::kStep, 0, task.id()};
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

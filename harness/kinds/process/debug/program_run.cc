#include "harness/kinds/process/debug/program_run.h"

#include <fmt/core.h>
#include <sys/ptrace.h>

#include <algorithm>
#include <bit>

#include "harness/debug/interrupt.h"
#include "harness/kinds/process/diagnosis.h"
#include "harness/support/process.h"
#include "proxy/text.h"

namespace ringside::debug {
namespace {

using process::Address;
using process::Registers;
using process::Tracee;

constexpr std::uint16_t kSyscallInstruction = 0x050f;

bool is_watch(const Condition& condition) {
  return condition.kind == Condition::Kind::kStore ||
         condition.kind == Condition::Kind::kLoad;
}

/// Whether delivering it would end the process.
bool is_fatal(pid_t task, int signal) {
  constexpr int kHarmless[] = {SIGCHLD, SIGCONT, SIGURG,  SIGWINCH,
                               SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU};
  bool fatal =
      std::count(std::begin(kHarmless), std::end(kHarmless), signal) == 0;
  const std::string status = process::read_proc(task, "status");
  for (const std::string_view line : proxy::split_lines(status)) {
    if (line.starts_with("SigCgt:") || line.starts_with("SigIgn:")) {
      const auto mask = proxy::parse_hex_number(proxy::trim(line.substr(7)));
      fatal &= (mask.value_or(0) >> (signal - 1) & 1) == 0;
    }
  }
  return fatal;
}

}  // namespace

bool is_crash_signal(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE ||
         signal == SIGILL || signal == SIGABRT || signal == SIGTRAP ||
         signal == SIGSYS;
}

bool is_at_call(const Tracee& task, Address pc) {
  return task.read_value<std::uint16_t>(pc) == kSyscallInstruction;
}

std::optional<std::vector<HardwareWatch>> hardware_for(
    std::span<const Condition> conditions) {
  std::vector<HardwareWatch> watches;
  for (const Condition& condition : conditions) {
    for (Address at = condition.first;
         is_watch(condition) && at <= condition.last;
         at += watches.back().size) {
      if (watches.size() == kDebugRegisters) {
        return std::nullopt;
      }
      const auto size = std::min<Address>(
          {8, at & -at, std::bit_floor(condition.last - at + 1)});
      watches.push_back({at, static_cast<unsigned>(size),
                         condition.kind == Condition::Kind::kLoad});
    }
  }
  return watches;
}

ProgramDebuggee::Run::Run(ProgramDebuggee& owner, const Goal& goal,
                          Triggers& triggers)
    : owner_(owner), goal_(goal), triggers_(triggers) {
  if (!triggers.conditions().empty()) {
    choose_conditions();
  }
  tasks_.set_watches(hardware_.value_or(std::vector<HardwareWatch>()));
}

Halt ProgramDebuggee::Run::go() {
  tasks_.unpark();
  // The first step leaves whatever it has stopped at.
  for (bool first = true; !end_; first = false) {
    if (halt_.steps == goal_.steps || has_arrived()) {
      end_ = Why::kStepped;
    } else if (!triggers_.fired.empty()) {
      end_ = Why::kTriggered;
    } else if (ctrl_c_pressed()) {
      end_ = Why::kInterrupted;
    } else if (!is_doomed(tasks_.current().id())) {
      const Address pc = tasks_.current().registers().rip;
      move(first || goal_.steps != kNoLimit || !hardware_ ||
               breakpoints().contains(pc) || is_at_call(tasks_.current(), pc),
           pc);
    }
  }
  halt_.why = *end_;
  owner_.names_are_stale_ = true;
  return halt_;
}

void ProgramDebuggee::Run::choose_conditions() {
  const std::uint64_t program = owner_.program();
  conditions_.clear();
  for (const Condition& condition : triggers_.conditions()) {
    if (condition.program == program || condition.program == 0) {
      conditions_.push_back(condition);
    }
  }
  hardware_ = hardware_for(conditions_);
  contents_ = read_watched();
}

std::vector<proxy::Bytes> ProgramDebuggee::Run::read_watched() {
  std::vector<proxy::Bytes> contents;
  for (const Condition& c : conditions_) {
    contents.emplace_back(
        c.kind == Condition::Kind::kStore ? c.last - c.first + 1 : 0);
    if (!contents.back().empty()) {
      owner_.read(c.first, contents.back());
    }
  }
  return contents;
}

void ProgramDebuggee::Run::compare_watched() {
  const auto before = std::exchange(contents_, read_watched());
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] != contents_[i]) {
      triggers_.fire(conditions_[i]);
    }
  }
}

bool ProgramDebuggee::Run::has_arrived() {
  return goal_.until && goal_.until->ticks == state_.ticks &&
         owner_.now() == goal_.until;
}

std::set<process::Address> ProgramDebuggee::Run::breakpoints() const {
  std::set<Address> addresses = {state_.entry};
  for (const Condition& condition : conditions_) {
    addresses.insert(
        condition.kind == Condition::Kind::kAddress ? condition.first : 0);
  }
  if (goal_.until && goal_.until->ticks == state_.ticks) {
    addresses.insert(goal_.until->pc);
  }
  addresses.erase(0);
  return addresses;
}

void ProgramDebuggee::Run::notice(const std::string& note) {
  halt_.note += (halt_.note.empty() ? "" : "\n") + note;
  end_ = std::max(end_.value_or(Why::kNoticed), Why::kNoticed);
}

void ProgramDebuggee::Run::finish(target::Execution outcome) {
  state_.outcome = std::move(outcome);
  end_ = Why::kEnded;
}

bool ProgramDebuggee::Run::is_doomed(pid_t task) {
  auto& signal = tasks_.at(task).signal;
  if (signal && owner_.handling(signal->si_signo) == Handling::kDrop) {
    signal.reset();
  }
  if (!signal || !is_fatal(task, signal->si_signo)) {
    return false;
  }
  tasks_.choose(task);
  finish(process::diagnose(
      {{process::Ending::Kind::kSignal, signal->si_signo, task},
       owner_.unwinder_.unwind(task, process::regions_of(task))},
      owner_.launcher_.program()));
  return true;
}

bool ProgramDebuggee::Run::take_signal(const Tracee& task, int signal) {
  siginfo_t info{};
  ptrace(PTRACE_GETSIGINFO, task.id(), 0, &info);
  if (signal == SIGTRAP) {
    const unsigned hits = hardware_ && !hardware_->empty()
                              ? Tasks::take_watch_hits(task.id())
                              : 0;
    for (std::size_t i = 0; hits >> i != 0; ++i) {
      if (const HardwareWatch& watch = hardware_->at(i); (hits >> i & 1) != 0) {
        triggers_.touch(
            watch.reads_too ? Condition::Kind::kLoad : Condition::Kind::kStore,
            watch.address, watch.size);
      }
    }
    const bool ours = info.si_code > 0 && info.si_code != SI_KERNEL;
    if (ours || tasks_.undo_breakpoint(task.id())) {
      tasks_.choose(task.id());
      return true;
    }
  }
  const Handling handling = owner_.handling(signal);
  if (handling == Handling::kDrop) {
    return false;
  }
  tasks_.at(task.id()).signal = info;
  const bool focused = tasks_.at(task.id()).process == tasks_.focus();
  if ((is_crash_signal(signal) || (focused && handling == Handling::kPass)) &&
      is_doomed(task.id())) {
    return true;
  }
  if (handling == Handling::kStop) {
    tasks_.choose(task.id());
    notice("it is about to get " + support::signal_name(signal));
  }
  return handling == Handling::kStop;
}

bool ProgramDebuggee::Run::handle(const Stop& stop) {
  const Tracee task(stop.task);
  switch (stop.kind) {
    case Stop::Kind::kExited:
    case Stop::Kind::kKilled:
      world_.on_exit(name_of(stop.task));
      if (tasks_.all().empty()) {
        finish(stop.kind == Stop::Kind::kKilled
                   ? target::Execution{target::Verdict::kCrash,
                                       "killed by " +
                                           support::signal_name(stop.value)}
                   : target::Execution{.details = {fmt::format(
                                           "it exited with {}", stop.value)}});
      }
      return tasks_.all().empty() || stop.task == stepping_ ||
             tasks_.focus() != focus_;
    case Stop::Kind::kSyscall:
      return is_entering(stop.task) ? enter_call(task) : leave_call(task);
    case Stop::Kind::kSignal:
      return take_signal(task, stop.value);
    case Stop::Kind::kFiltered:
      return answer_call(task);
    case Stop::Kind::kNewTask:
      world_.alone = false;
      if (tasks_.all().contains(stop.value) &&
          tasks_.at(stop.value).process == stop.value) {
        world_.on_fork(name_of(tasks_.at(stop.task).process), stop.value);
      }
      if (owner_.follows_children && tasks_.all().contains(stop.value) &&
          tasks_.at(stop.task).process == focus_ &&
          tasks_.at(stop.value).process != focus_) {
        followed_ = stop.value;
      }
      return followed_ != 0;
    case Stop::Kind::kExec:
      task.prepare();
      process::remove_chance(task);
      world_.on_exec(name_of(stop.task), stop.task);
      tasks_.at(stop.task).call.reset();
      if (stop.task == focus_) {
        ++state_.ticks;
        owner_.find_entry();
      }
      return stop.task == focus_;
    case Stop::Kind::kInterrupted:
      break;
  }
  return false;
}

bool ProgramDebuggee::Run::seems_hung() {
  const auto limit = owner_.launcher_.program().timeout;
  if (stopwatch_.exceeds(tasks_.focus(), limit) && !goal_.until) {
    halt_.note = fmt::format("it has not stopped within --timeout, {} ms",
                             limit.count());
    end_ = Why::kInterrupted;
  }
  return end_.has_value();
}

void ProgramDebuggee::Run::move(bool one_step, Address pc) {
  const Tracee task = tasks_.current();
  const std::uint64_t ticks = state_.ticks;
  // In a system call it may wait for the others.
  const bool alone = one_step && !is_at_call(task, pc) &&
                     !tasks_.at(task.id()).call &&
                     !tasks_.is_put_off(task.id());
  focus_ = tasks_.focus();
  stepping_ = one_step ? task.id() : 0;
  state_.after_call = false;
  if (!alone) {
    std::set<Address> addresses = breakpoints();
    addresses.erase(one_step ? pc : 0);
    tasks_.set_breakpoints(addresses);
  }
  for (bool done = false; !done;) {
    if (!alone) {
      tasks_.resume_all();
    } else if (!tasks_.at(task.id()).running) {
      tasks_.resume(task.id(), true);
    }
    const auto stop = ctrl_c_pressed() || (!alone && Stopwatch::has_ticked())
                          ? std::nullopt
                          : tasks_.wait(alone);
    state_.after_call = false;
    done = stop ? handle(*stop) : ctrl_c_pressed() || (!alone && seems_hung());
  }
  tasks_.stop_all();
  if (followed_ != 0) {
    tasks_.choose(std::exchange(followed_, 0));
  }
  halt_.steps += one_step ? 1 : 0;
  if (tasks_.focus() != focus_ ||
      (state_.entry != 0 && state_.ticks != ticks)) {
    choose_conditions();
    tasks_.set_watches(hardware_.value_or(std::vector<HardwareWatch>()));
  }
  if (!end_) {
    arrive();
  }
}

void ProgramDebuggee::Run::arrive() {
  const Tracee task = tasks_.current();
  Registers registers = task.registers();
  compare_watched();
  for (const Condition& condition : conditions_) {
    if (condition.kind == Condition::Kind::kAddress &&
        condition.first == registers.rip) {
      triggers_.fire(condition);
    }
  }
  if (registers.rip == state_.entry) {
    state_.entry = 0;
    world_.stdio.locate(process::regions_of(task.id()));
    notice("it now runs " + program_of(task.id()));
  } else if (is_at_call(task, registers.rip)) {
    registers.orig_rax = registers.rax;
    minds(task, Syscall::in(registers));
  }
}

Halt ProgramDebuggee::run(const Goal& goal, Triggers& triggers) {
  return Run(*this, goal, triggers).go();
}

}  // namespace ringside::debug

// All of ProgramDebuggee but running, which is in program_run.cc.

#include "harness/kinds/process/debug/program_debuggee.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "harness/debug/expression.h"
#include "harness/support/hash.h"
#include "proxy/error.h"
#include "proxy/process/messages.h"

namespace ringside::debug {
namespace {

using process::Registers;
using proxy::UserError;

struct NamedRegister {
  const char* name;
  unsigned long long Registers::* field;
};

constexpr NamedRegister kX86Registers[] = {
    {"rax", &Registers::rax},         {"rbx", &Registers::rbx},
    {"rcx", &Registers::rcx},         {"rdx", &Registers::rdx},
    {"rsi", &Registers::rsi},         {"rdi", &Registers::rdi},
    {"rbp", &Registers::rbp},         {"rsp", &Registers::rsp},
    {"r8", &Registers::r8},           {"r9", &Registers::r9},
    {"r10", &Registers::r10},         {"r11", &Registers::r11},
    {"r12", &Registers::r12},         {"r13", &Registers::r13},
    {"r14", &Registers::r14},         {"r15", &Registers::r15},
    {"rip", &Registers::rip},         {"eflags", &Registers::eflags},
    {"fs_base", &Registers::fs_base},
};

constexpr std::uint64_t kDirectionFlag = 1 << 10;
/// A loop's counter may be there, and in no register.
constexpr std::size_t kStackHashed = 256;
/// Stands for any instruction, just after a system call.
constexpr std::uint64_t kAfterCall = 1;
constexpr std::uint64_t kMostStepsBack = 1'000'000;

}  // namespace

ProgramDebuggee::ProgramDebuggee(const process::Program& program,
                                 const std::vector<support::Path>& writable,
                                 proxy::ByteView input)
    : launcher_(program, writable),
      world_(launcher_, writable.front()),
      waits_for_input_(input.empty()) {
  world_.start();
  set_input(proxy::to_bytes(input));
  tasks_.start_over(launcher_.launch({}));
  root_ = tasks_.focus();
  find_entry();
  for (Triggers none; state_.entry != 0;) {
    if (run({}, none).why == Halt::Why::kEnded) {
      throw UserError(program.path, "",
                      "it ended before its entry point: " + take_output());
    }
  }
  state_.ticks = 0;
}

void ProgramDebuggee::find_entry() {
  const std::string vector = process::read_proc(tasks_.focus(), "auxv");
  for (std::size_t at = 0; at + 16 <= vector.size(); at += 16) {
    const proxy::ByteView pair = proxy::as_bytes(vector).subspan(at, 16);
    if (proxy::load_le(pair.first(8)) == AT_ENTRY) {
      state_.entry = proxy::load_le(pair.last(8));
    }
  }
}

Moment ProgramDebuggee::now() {
  if (state_.after_call) {
    return {state_.ticks, kAfterCall};
  }
  Registers registers = tasks_.current().registers();
  if (is_at_call(tasks_.current(), registers.rip)) {
    registers.rcx = registers.r11 = 0;  // Backing out of a call leaves these.
  }
  registers.eflags &= ~kOurFlags;
  proxy::Bytes state(kStackHashed);
  read(registers.rsp - kStackHashed / 2, state);
  for (const auto& [name, field] : kX86Registers) {
    const proxy::ByteView bytes = proxy::bytes_of(registers.*field);
    state.insert(state.end(), bytes.begin(), bytes.end());
  }
  return {state_.ticks, registers.rip, support::hash(state)};
}

std::optional<Moment> ProgramDebuggee::before(const Moment& end,
                                              std::uint64_t& steps) {
  if (steps > kMostStepsBack) {
    throw UserError(fmt::format(
        "a program goes back at most {} instructions at once", kMostStepsBack));
  }
  const std::uint64_t first_tick = state_.ticks;
  const target::Checkpoint start = checkpoint();
  Triggers none;
  const auto run_to = [&](const Goal& goal) {
    const Halt::Why why = run(goal, none).why;
    take_output();
    if (why == Halt::Why::kInterrupted) {
      throw UserError("interrupted");
    }
    if ((why == Halt::Why::kEnded || state_.ticks > end.ticks) &&
        now() != end) {
      throw UserError(kDiverged);
    }
  };
  // Stepping is slow, so it starts at the last system call that will do.
  for (std::uint64_t calls = end.pc == kAfterCall ? 1 : 0;;
       calls = 2 * calls + 1) {
    const bool from_start = calls >= end.ticks - first_tick;
    for (const Moment from{end.ticks - calls, kAfterCall};
         !from_start && now() != from;) {
      run_to({.until = from});
    }
    std::deque<Moment> last;
    for (Moment moment = now(); moment != end; moment = now()) {
      if (last.empty() || last.back() != moment) {
        last.push_back(moment);
      }
      if (last.size() > steps) {
        last.pop_front();
      }
      run_to({1});
    }
    if (last.size() == steps) {
      return steps == 0 ? end : last.front();
    }
    if (from_start) {
      steps -= last.size();
      return std::nullopt;
    }
    restore(start);
  }
}

std::optional<std::string> ProgramDebuggee::obstacle() {
  const pid_t focus = tasks_.focus();
  if (focus == 0) {
    return "it is gone";
  }
  if (auto found = process::obstacle_to_copying(focus)) {
    return found;
  }
  if (tasks_.all().size() > 1 || focus != root_) {
    return "it is one of several processes";
  }
  for (const process::OpenFile& file : process::open_files_of(focus)) {
    const bool ours = file.fd >= process::kTextFd ||
                      world_.state.fds.contains({0, file.fd}) ||
                      file.name.starts_with("/dev/") ||
                      file.name.ends_with("[eventpoll]");
    if (!ours && (file.is_channel() || (file.flags & O_ACCMODE) != O_RDONLY)) {
      return fmt::format("fd {} is {}, which a copy would share", file.fd,
                         file.name);
    }
  }
  if (!process::read_proc(focus, "timers").empty()) {
    return "it has a timer";
  }
  return std::nullopt;
}

target::Checkpoint ProgramDebuggee::checkpoint() {
  auto saved = std::make_shared<State>(state_);
  saved->world = world_.state;
  saved->world.output.clear();
  saved->image = std::make_shared<process::Image>(tasks_.current());
  saved->signal = tasks_.at(tasks_.current().id()).signal;
  return saved;
}

void ProgramDebuggee::restore(const target::Checkpoint& checkpoint) {
  state_ = *static_cast<const State*>(checkpoint.get());
  tasks_.start_over(std::exchange(state_.image, nullptr)->spawn());
  root_ = tasks_.focus();
  if (state_.signal) {
    // Only a task that has stopped for one signal can be given another.
    tasks_.current().inject({SYS_getpid});
    tasks_.at(root_).signal = std::exchange(state_.signal, std::nullopt);
  }
  world_.state = std::exchange(state_.world, {});
  world_.alone = true;
  set_input(*state_.input);
  names_are_stale_ = true;
}

std::vector<Area> ProgramDebuggee::areas() {
  std::vector<Area> found;
  for (const process::Region& region :
       process::regions_of(tasks_.current().id())) {
    const auto letter = [&](int bit, char c) {
      return (region.protection & bit) != 0 ? c : '-';
    };
    if (region.start - process::kStub >= process::kStubSize) {
      found.push_back({region.start,
                       region.end - region.start,
                       {letter(PROT_READ, 'r'), letter(PROT_WRITE, 'w'),
                        letter(PROT_EXEC, 'x')},
                       region.name,
                       (region.protection & PROT_READ) != 0 &&
                           !region.name.starts_with("[vv")});
    }
  }
  return found;
}

std::vector<Register> ProgramDebuggee::registers() {
  Registers values = tasks_.current().registers();
  values.eflags &= ~kOurFlags;
  std::vector<Register> found;
  for (const auto& [name, field] : kX86Registers) {
    found.push_back({name, values.*field});
  }
  return found;
}

void ProgramDebuggee::set_register(const std::string& name,
                                   std::uint64_t value) {
  Registers values = tasks_.current().registers();
  for (const NamedRegister& known : kX86Registers) {
    values.*known.field = known.name == name ? value : values.*known.field;
  }
  tasks_.current().set_registers(values);
}

const Names& ProgramDebuggee::names() {
  if (std::exchange(names_are_stale_, false)) {
    names_.update(tasks_.current());
  }
  return names_.names();
}

std::uint64_t ProgramDebuggee::program() {
  return support::hash(proxy::as_bytes(program_of(tasks_.current().id())));
}

target::Backtrace ProgramDebuggee::backtrace() {
  const pid_t task = tasks_.current().id();
  return native::backtrace_of(
      unwinder_.unwind(task, process::regions_of(task)));
}

void ProgramDebuggee::begin_call() {
  const process::Tracee task = tasks_.current();
  caller_ = {task.registers(), task.vector_registers(),
             std::exchange(tasks_.at(task.id()).signal, std::nullopt)};
  Registers clean = caller_.registers;
  clean.rax = 0;  // How many vector registers hold arguments.
  clean.orig_rax = -1;
  clean.eflags &= ~kDirectionFlag;
  task.set_registers(clean);
  state_.after_call = false;
}

void ProgramDebuggee::end_call() {
  const process::Tracee task = tasks_.current();
  task.set_registers(caller_.registers);
  task.set_vector_registers(caller_.vector_registers);
  tasks_.at(task.id()).signal = caller_.signal;
}

void ProgramDebuggee::check(std::span<const Condition> conditions) {
  if (!hardware_for(conditions) &&
      std::any_of(conditions.begin(), conditions.end(), [](const Condition& c) {
        return c.kind == Condition::Kind::kLoad;
      })) {
    throw UserError(
        "to see reads, all watches must fit the processor's four debug "
        "registers, of 8 aligned bytes each");
  }
}

ProgramDebuggee::Handling ProgramDebuggee::handling(int signal) const {
  const auto chosen = handlings.find(signal);
  return chosen != handlings.end() ? chosen->second
         : is_crash_signal(signal) ? Handling::kStop
                                   : Handling::kPass;
}

void ProgramDebuggee::set_input(proxy::Bytes input) {
  state_.input = std::make_shared<proxy::Bytes>(std::move(input));
  world_.feed.load(*state_.input);
  if (process::InputCursor::Position& position = world_.state.position;
      position.saw_length) {
    world_.feed.show_length(position);
  }
}

std::size_t ProgramDebuggee::bytes_taken() const {
  const process::InputCursor::Position& position = world_.state.position;
  if (world_.state.channel != process::Channel::kSocket) {
    return position.consumed;
  }
  const auto messages = proxy::process::split_messages(*state_.input);
  return position.lengths.size() < messages.size()
             ? messages[position.lengths.size()].data() + position.offset -
                   state_.input->data()
             : state_.input->size();
}

proxy::Bytes ProgramDebuggee::parse_input(std::string_view words) {
  return parse_data(words);
}

void ProgramDebuggee::feed(proxy::ByteView input) {
  proxy::Bytes all = *state_.input;
  if (world_.state.channel == process::Channel::kSocket && !all.empty()) {
    const proxy::ByteView separator =
        proxy::as_bytes(proxy::process::kSeparator);
    all.insert(all.end(), separator.begin(), separator.end());
  }
  all.insert(all.end(), input.begin(), input.end());
  if (all.size() > proxy::kMaxInputSize) {
    throw UserError(
        fmt::format("an input has at most {} bytes", proxy::kMaxInputSize));
  }
  set_input(std::move(all));
}

void ProgramDebuggee::drop_input() {
  set_input(
      proxy::to_bytes(proxy::ByteView(*state_.input).first(bytes_taken())));
}

std::vector<std::string> ProgramDebuggee::pending_input() {
  return show_bytes(proxy::ByteView(*state_.input).subspan(bytes_taken()));
}

}  // namespace ringside::debug

// The commands for Linux programs.

#include "harness/debug/commands.h"
#include "harness/kinds/process/debug/program_debuggee.h"
#include "harness/support/process.h"
#include "proxy/text.h"

namespace ringside::debug {
namespace {

constexpr std::string_view kHandlings[] = {"stop", "pass", "drop"};
constexpr int kLastUsualSignal = 31;

int signal_named(const std::string& word) {
  const std::string name = proxy::to_lower(word);
  for (int signal = 1; signal < NSIG; ++signal) {
    const std::string known = proxy::to_lower(support::signal_name(signal));
    if (signal != SIGKILL && (known == name || known == "sig" + name ||
                              name == std::to_string(signal))) {
      return signal;
    }
  }
  throw UserError(proxy::excerpt(word) + " is not a signal that can be caught");
}

void handle_signal(ProgramDebuggee& program, Call& call) {
  const auto words = call.words(0, 2);
  const int only = words.empty() ? 0 : signal_named(words[0]);
  if (words.size() == 2) {
    const auto* found =
        std::find(std::begin(kHandlings), std::end(kHandlings), words[1]);
    if (found == std::end(kHandlings)) {
      throw call.misuse();
    }
    program.handlings[only] =
        static_cast<ProgramDebuggee::Handling>(found - kHandlings);
  }
  for (int signal = std::max(only, 1);
       signal <= (only != 0 ? only : kLastUsualSignal); ++signal) {
    const auto handling =
        kHandlings[static_cast<std::size_t>(program.handling(signal))];
    call.say("{} {}", support::signal_name(signal), handling);
    call.data["signals"][support::signal_name(signal)] = handling;
  }
}

void follow_child(ProgramDebuggee& program, Call& call) {
  const std::string side = call.words(1, 1)[0];
  if (side != "parent" && side != "child") {
    throw call.misuse();
  }
  program.follows_children = side == "child";
}

void show_threads(ProgramDebuggee& program, Call& call) {
  call.data["threads"] = json::array();
  for (const auto& [id, task] : program.tasks().all()) {
    const bool current = id == program.tasks().current().id();
    const std::uint64_t pc = process::Tracee(id).registers().rip;
    call.say(
        "{} thread {} of process {}: {}", current ? '*' : ' ', id, task.process,
        task.process == program.tasks().focus() ? program.names().describe(pc)
                                                : program_of(id));
    call.data["threads"].push_back({{"thread", id},
                                    {"process", task.process},
                                    {"pc", hex(pc)},
                                    {"current", current}});
  }
}

constexpr Command kProgramCommands[] = {
    {"signal", "", "[NAME stop|pass|drop]",
     "Choose what becomes of a program's signal", Command::Effect::kChanges,
     nullptr, "Linux programs"},
    {"follow", "", "parent|child", "Choose which side of a fork to debug",
     Command::Effect::kChanges, nullptr, "Linux programs"},
    {"threads", "", "", "List a program's threads", Command::Effect::kLooks,
     nullptr, "Linux programs"},
};

}  // namespace

void add_program_commands() { add_commands(kProgramCommands); }

bool ProgramDebuggee::execute(Session& /*session*/, Call& call) {
  const std::string_view name = call.line.command.name;
  const auto handler = name == "signal"    ? handle_signal
                       : name == "follow"  ? follow_child
                       : name == "threads" ? show_threads
                                           : nullptr;
  if (handler != nullptr) {
    handler(*this, call);
  }
  return handler != nullptr;
}

}  // namespace ringside::debug

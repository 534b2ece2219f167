#include "harness/kinds/process/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/native/finding.h"
#include "proxy/text.h"

namespace ringside::process {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLinesOfOutput = 5;
/// A call that returns within this time is not what keeps a program busy. It is
/// a few of the supervisor's ticks.
constexpr std::chrono::milliseconds kSpinPatience(50);

class SupervisedRunner final : public native::Runner {
 public:
  SupervisedRunner(Supervisor& supervisor, Ending& ending)
      : supervisor_(supervisor), ending_(ending) {}

  Pause run(std::chrono::nanoseconds work) override {
    supervisor_.restart_clock();
    Ending next{Ending::Kind::kStep};
    while (next.kind == Ending::Kind::kStep) {
      next = supervisor_.run(work);
    }
    if (next.kind == Ending::Kind::kWatch) {
      return Pause::kWatch;
    }
    if (!next.is_hang()) {
      ending_ = next;
    }
    return next.is_hang() && Tracee(ending_.task).interrupt() ? Pause::kTime
                                                              : Pause::kLost;
  }

 private:
  Supervisor& supervisor_;
  Ending& ending_;
};

target::Execution explain_signal(Evidence& evidence) {
  if (!evidence.fault) {
    native::Fault fault =
        native::read_fault(evidence.ending.task, std::move(evidence.stack));
    fault.signal = evidence.ending.value;
    return native::explain_fault(fault, evidence.output);
  }
  target::Execution crash =
      native::explain_fault(*evidence.fault, evidence.output);
  crash.details.emplace_back("it caught the signal, but did not recover");
  if (std::ranges::any_of(evidence.stack, &native::Frame::ends_handler)) {
    crash.backtrace = native::backtrace_of(evidence.stack);
  }
  return crash;
}

target::Execution explain_ending(Evidence& evidence, const Program& program) {
  const auto over_limit = [&](std::string title) {
    return target::Execution{target::Verdict::kCrash, std::move(title)};
  };
  switch (evidence.ending.kind) {
    case Ending::Kind::kServed:
      return {.details = {"it waits for another client"}};
    case Ending::Kind::kSignal:
    case Ending::Kind::kCaught:
      return explain_signal(evidence);
    case Ending::Kind::kOutOfMemory:
      return over_limit(fmt::format("used more than {} MiB of memory",
                                    program.memory_limit >> 20));
    case Ending::Kind::kTooManyTasks:
      return over_limit(fmt::format("had more than {} threads and processes",
                                    Supervisor::kMostTasks));
    case Ending::Kind::kOutOfTime:
      return native::explain_spin(evidence.spin.value_or(native::Spin()));
    case Ending::Kind::kBlocked:
      return native::explain_block(evidence.stack);
    default:
      return {
          .details = {fmt::format("it exited with {}", evidence.ending.value)}};
  }
}

}  // namespace

target::Execution diagnose(Evidence evidence, const Program& program) {
  target::Execution execution = explain_ending(evidence, program);
  execution.output = std::move(evidence.output);
  return execution;
}

std::string describe_timeout(std::chrono::nanoseconds limit,
                             const Program& program) {
  return fmt::format(
      "it had not finished after {} ms, and was stopped; --timeout is {} ms",
      limit / 1ms, program.timeout.count());
}

std::string describe_slowness(std::chrono::nanoseconds spent,
                              const Program& program) {
  return fmt::format("it is slow: it took {} ms, where --timeout is {} ms",
                     spent / 1ms, program.timeout.count());
}

std::optional<native::Spin> find_spin(Supervisor& supervisor, Ending& ending,
                                      const native::Unwind& unwind) {
  SupervisedRunner runner(supervisor, ending);
  return Tracee(ending.task).interrupt()
             ? native::find_spin(ending.task, runner, unwind, kSpinPatience)
             : std::nullopt;
}

std::string explain_failed_start(const Ending& ending, const Program& program,
                                 const target::Execution& execution) {
  std::string text =
      fmt::format("never used its input: {}{}",
                  ending.kind == Ending::Kind::kSignal ||
                          ending.kind == Ending::Kind::kCaught
                      ? "it crashed with "
                  : ending.is_normal() ? ""
                  : ending.is_hang()   ? "it is "
                                       : "it ",
                  ending.kind == Ending::Kind::kServed
                      ? "it waits on a socket that is not fed"
                  : ending.is_normal() ? execution.details.front()
                                       : execution.title);
  text += ending.kind == Ending::Kind::kOutOfMemory
              ? "; --memory-limit allows more"
          : ending.kind == Ending::Kind::kOutOfTime
              ? "; start-up may take five times --timeout"
          : program.channel == Channel::kFile
              ? "; it is to read the file that stands for @@"
          : program.channel == Channel::kSocket
              ? "; it is to accept a connection or receive a datagram"
              : "; if it takes a file, put @@ where the file's name goes";
  const auto lines = proxy::split_lines(proxy::trim(execution.output));
  for (const std::string_view line :
       std::span(lines).last(std::min(lines.size(), kLinesOfOutput))) {
    text += fmt::format("\n  | {}", proxy::printable(line.substr(0, 200)));
  }
  if (execution.output.find("ermission denied") != std::string::npos) {
    text += "\n--read PATH lets it read a path, and --allow PATH write to one";
  }
  return text;
}

}  // namespace ringside::process

#include "harness/process/diagnosis.h"

#include <fmt/core.h>
#include <sys/ptrace.h>

#include <algorithm>
#include <csignal>

#include "harness/support/process.h"
#include "proxy/text.h"

namespace ringside::process {
namespace {

using Kind = Ending::Kind;

constexpr std::size_t kFunctionsInTitle = 2;
constexpr std::size_t kLinesOfOutput = 5;
/// A fault this close to the stack pointer has run out of stack.
constexpr Address kNearStack = 1 << 16;

/// Such as "heap-buffer-overflow". Empty if no sanitizer has spoken.
std::string sanitizer_verdict(std::string_view output) {
  const std::size_t summary = output.rfind("SUMMARY: ");
  const auto words =
      proxy::split_words(output.substr(std::min(summary, output.size()), 200));
  return words.size() > 2 && words[1].ends_with("Sanitizer:")
             ? std::string(words[2])
             : "";
}

void diagnose_signal(const Ending& ending, target::Execution& execution) {
  std::string what = support::signal_name(ending.value);
  target::Backtrace named = own_frames(execution.backtrace);
  siginfo_t info{};
  if (ending.task != 0 &&
      ptrace(PTRACE_GETSIGINFO, ending.task, 0, &info) == 0 &&
      info.si_code > 0) {
    const auto address = reinterpret_cast<Address>(info.si_addr);
    const Registers registers = Tracee(ending.task).registers();
    execution.details.push_back(
        fmt::format("the instruction at {:#x} faulted on address {:#x}",
                    registers.rip, address));
    if (ending.value == SIGSEGV &&
        address - registers.rsp + kNearStack < 2 * kNearStack) {
      what = "stack overflow";
      named = target::name_recursion(named);
    }
  }
  if (const std::string verdict = sanitizer_verdict(execution.output);
      !verdict.empty() && ending.value == SIGABRT) {
    what = verdict;
    execution.from_sanitizer = true;
  }
  execution.title = target::make_title(what, named, kFunctionsInTitle);
}

}  // namespace

target::Backtrace own_frames(const target::Backtrace& backtrace) {
  target::Backtrace own;
  std::copy_if(backtrace.begin(), backtrace.end(), std::back_inserter(own),
               [](const target::Frame& frame) {
                 return !frame.file.starts_with("libc.so") &&
                        !frame.file.starts_with("libasan.so") &&
                        !frame.function.starts_with("__interceptor") &&
                        frame.function.find("__sanitizer") ==
                            std::string::npos &&
                        frame.function.find("__asan") == std::string::npos;
               });
  return own.empty() ? backtrace : own;
}

target::Execution diagnose(const Ending& ending, const Program& program,
                           target::Backtrace backtrace, std::string output) {
  target::Execution execution{
      .verdict = ending.is_normal() ? target::Verdict::kOk
                 : ending.is_hang() ? target::Verdict::kHang
                                    : target::Verdict::kCrash,
      .output = std::move(output),
      .backtrace = std::move(backtrace)};
  switch (ending.kind) {
    case Kind::kStep:
    case Kind::kExited:
      execution.details = {fmt::format("it exited with {}", ending.value)};
      break;
    case Kind::kServed:
      execution.details = {"it waits for another client"};
      break;
    case Kind::kSignal:
      diagnose_signal(ending, execution);
      break;
    case Kind::kOutOfMemory:
      execution.title = fmt::format("used more than {} MiB of memory",
                                    program.memory_limit >> 20);
      break;
    case Kind::kTooManyTasks:
      execution.title = fmt::format("had more than {} threads and processes",
                                    Supervisor::kMostTasks);
      break;
    case Kind::kOutOfTime:
      // Where it was stopped is chance, and so has no place in the title.
      execution.title = "does not finish";
      break;
    case Kind::kBlocked:
      execution.title = target::make_title(
          "waits for ever", own_frames(execution.backtrace), kFunctionsInTitle);
  }
  for (target::Frame& frame : execution.backtrace) {
    frame.file = frame.line != 0 ? frame.file : "";
  }
  if (ending.is_hang()) {
    execution.details.push_back(
        fmt::format("--timeout is {} ms", program.timeout.count()));
  }
  return execution;
}

std::string explain_failed_start(const Ending& ending, const Program& program,
                                 const target::Execution& execution) {
  std::string text = fmt::format(
      "never used its input: {}{}",
      ending.kind == Kind::kSignal ? "it crashed with "
      : ending.is_normal()         ? ""
                                   : "it ",
      ending.kind == Kind::kServed ? "it waits on a socket that is not fed"
      : ending.is_normal()         ? execution.details.front()
                                   : execution.title);
  text += ending.kind == Kind::kOutOfMemory ? "; --memory-limit allows more"
          : ending.kind == Kind::kOutOfTime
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

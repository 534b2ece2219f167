#include "harness/vhost/diagnosis.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "harness/support/process.h"
#include "proxy/text.h"

namespace ringside::vhost {
namespace {

using namespace std::chrono_literals;
using target::Backtrace;
using target::Execution;
using target::Frame;
using target::Verdict;

constexpr std::size_t kFunctionsInTitle = 2;
constexpr int kThoroughSamples = 24;
constexpr int kHastySamples = 5;

/// Whether it is libc's or a sanitizer's, where no backend's bug lies.
bool is_runtime(const Frame& frame) {
  constexpr std::string_view kFunctions[] = {
      "__asan",     "__sanitizer",      "__ubsan",    "__interceptor",
      "_ZN6__asan", "_ZN11__sanitizer", "_ZN7__ubsan"};
  constexpr std::string_view kFiles[] = {"libc.so", "libasan.so", "libubsan.so",
                                         "libglib-"};
  const auto starts = [](const std::string& text, const auto& prefixes) {
    return std::any_of(std::begin(prefixes), std::end(prefixes),
                       [&](auto prefix) { return text.starts_with(prefix); });
  };
  return starts(frame.function, kFunctions) || starts(frame.file, kFiles);
}

/// From the innermost frame that is the program's own.
Backtrace own_frames(const Backtrace& frames) {
  auto first = frames.begin();
  // A sanitizer's report has frames without a telling name in its midst.
  for (auto frame = frames.begin(); frame != frames.end(); ++frame) {
    if (is_runtime(*frame) &&
        (frame == first || !frame->file.starts_with("lib"))) {
      first = frame + 1;
    }
  }
  return {first, frames.end()};
}

/// What follows `mark` in the last line that has it, up to `end`.
std::optional<std::string> after(std::string_view log, std::string_view mark,
                                 std::string_view end) {
  const std::size_t at = log.rfind(mark);
  if (at == log.npos) {
    return std::nullopt;
  }
  log.remove_prefix(at + mark.size());
  return std::string(log.substr(0, std::min(log.find('\n'), log.find(end))));
}

/// Without the values, which differ from one input to the next.
std::string without_numbers(std::string text) {
  std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
  return text;
}

/// The frames that two samples of one thread share. A function that holds a
/// loop never returns, so its callers stay on one line each.
Backtrace shared_frames(const Backtrace& a, const Backtrace& b) {
  auto [from_a, from_b] = std::mismatch(
      a.rbegin(), a.rend(), b.rbegin(), b.rend(), [](auto& x, auto& y) {
        return x.function == y.function && x.line == y.line;
      });
  Backtrace shared(from_a.base(), a.end());
  if (from_a != a.rend() && from_b != b.rend() &&
      from_a->function == from_b->function) {
    shared.insert(shared.begin(), from_a->line != 0 ? *from_a : *from_b);
  }
  return shared;
}

/// Nothing if the backend goes to sleep meanwhile.
std::optional<Backtrace> find_loop(Backend& backend, pid_t thread,
                                   int samples) {
  // By outermost frame, since each coroutine has a stack of its own.
  std::map<std::string, Backtrace> stacks;
  for (int i = 0; i < samples; ++i) {
    // It has to run between two samples, however busy the machine is.
    const auto before = backend.threads().work();
    for (int pause = 0; backend.threads().work() - before < 200us; ++pause) {
      if (pause == 1000 || backend.threads().asleep()) {
        return std::nullopt;
      }
      std::this_thread::sleep_for(300us);
    }
    const Backtrace next =
        read_stack(thread, backend.program(), backend.unwinder());
    if (!next.empty()) {
      Backtrace& shared = stacks[next.back().function];
      shared = shared.empty() ? next : shared_frames(shared, next);
    }
  }
  Backtrace deepest;
  for (const auto& [root, shared] : stacks) {
    deepest = shared.size() > deepest.size() ? shared : deepest;
  }
  return deepest;
}

}  // namespace

bool was_killed(Program& program) {
  const int status = program.attend().value_or(0);
  // A shell reports the signal that ended its command as 128 and more.
  const int signal =
      WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
  return !program.fault() && (signal == SIGKILL || signal == SIGTERM ||
                              signal == SIGINT || signal == SIGHUP);
}

Execution explain_end(Program* program, const std::string& who) {
  Execution crash{Verdict::kCrash, who + " ended"};
  if (program == nullptr) {
    crash.details = {"with --spawn, a crash comes with its log and backtrace"};
    return crash;
  }
  crash.output = program->log();
  const auto& fault = program->fault();
  if (!fault) {
    crash.title =
        who + " " + support::describe_status(program->attend().value_or(0));
    return crash;
  }
  std::string what = support::signal_name(fault->signal);
  if (fault->signal == SIGSEGV || fault->signal == SIGBUS) {
    crash.details.push_back(
        fmt::format("{} at address {:#x}", what, fault->address));
  }
  const auto address_error =
      after(crash.output, "ERROR: AddressSanitizer: ", " ");
  const auto undefined = after(crash.output, "runtime error: ", " 0x");
  const auto assertion = after(crash.output, "Assertion `", "' failed");
  crash.from_sanitizer = address_error || undefined;
  if (fault->signal == SIGABRT) {
    what = address_error ? *address_error
           : undefined   ? without_numbers(*undefined)
           : assertion   ? fmt::format("assertion '{}' failed", *assertion)
                         : what;
  }
  crash.backtrace = fault->backtrace;
  crash.title =
      make_title(what, own_frames(crash.backtrace), kFunctionsInTitle);
  return crash;
}

Execution explain_stall(Backend& backend,
                        const std::map<pid_t, std::string>& idle_places,
                        bool thorough) {
  Execution hang{Verdict::kHang};
  Threads& threads = backend.threads();
  std::string_view what = "no answer";
  pid_t stuck = 0;
  // An idle poller's samples share only its outer loop, so the deepest wins.
  const auto consider = [&](pid_t thread, const Backtrace& frames,
                            std::string_view how) {
    if (stuck == 0 || frames.size() > hang.backtrace.size()) {
      stuck = thread;
      hang.backtrace = frames;
      what = how;
    }
  };
  for (const pid_t thread : threads.running()) {
    if (const auto loop = find_loop(
            backend, thread, thorough ? kThoroughSamples : kHastySamples)) {
      consider(thread, *loop, "endless loop");
    }
  }
  const bool spins = stuck != 0;
  for (const pid_t thread : threads.all()) {
    const auto idle = idle_places.find(thread);
    const bool moved = idle == idle_places.end() ||
                       idle->second != threads.waiting_place(thread);
    // Beside a poller, only one that was itself polling can be the blocked one.
    if (thorough && moved && !threads.waiting_place(thread).empty() &&
        (!spins || (idle != idle_places.end() && idle->second.empty()))) {
      consider(thread,
               read_stack(thread, backend.program(), backend.unwinder()),
               "blocked");
    }
  }
  hang.title = make_title(what, own_frames(hang.backtrace), 1);
  hang.details.emplace_back(
      stuck == 0 ? "no thread was seen to spin, or to sleep in a new place"
      : hang.backtrace.empty()
          ? "the stuck thread's stack cannot be read without leave to trace it"
      : what == "blocked" ? "a thread sleeps, with a request unanswered"
                          : "a thread spins, with a request unanswered");
  return hang;
}

}  // namespace ringside::vhost

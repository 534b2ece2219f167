#include "harness/kinds/qtest/plain_qemu.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "harness/support/interrupt.h"
#include "harness/support/pipe.h"
#include "harness/support/process.h"
#include "harness/support/shell.h"
#include "harness/worker/containment.h"
#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::qtest {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using target::Verdict;

/// How long QEMU may be silent: before its last reply, after it, and once it
/// has been asked to end.
constexpr auto kTimeForAReply = 8s;
constexpr auto kTimeToSettle = 1s;
constexpr auto kTimeToEnd = 3s;
constexpr auto kTimeForAll = 120s;
/// host.py's exit code for a QEMU that does not answer.
constexpr int kNoAnswer = 124;
constexpr std::size_t kMostOutput = std::size_t{16} * 1024;

/// The script's stdout and stderr.
class Listener {
 public:
  Listener(const support::Fd& pipe, pid_t script)
      : pipe_(pipe), script_(script) {}

  /// False if all that could write has ended first.
  bool await_silence(const std::function<Clock::duration()>& silence) {
    const sandbox::Policy limit{.memory_limit = worker::kMemoryLimit};
    for (auto last = Clock::now();
         Clock::now() < std::min(last + silence(), deadline_) &&
         !support::interrupted() && !sandbox::over_limit(script_, limit);) {
      pollfd readable{pipe_.get(), POLLIN, 0};
      if (poll(&readable, 1, 50) > 0) {
        char bytes[4096];
        const ssize_t size = read(pipe_.get(), bytes, sizeof bytes);
        if (size <= 0) {
          return false;
        }
        take({bytes, static_cast<std::size_t>(size)});
        last = Clock::now();
      }
    }
    return true;
  }

  std::size_t replies = 0;
  std::string output;

 private:
  void take(std::string_view text) {
    for (const char c : text) {
      if (c != '\n') {
        line_.append(line_.size() < kMostOutput ? 1 : 0, c);
        continue;
      }
      const std::string line = std::exchange(line_, "");
      if (line.starts_with("OK") || line.starts_with("FAIL")) {
        ++replies;
      } else if (!line.starts_with('[') && output.size() < kMostOutput) {
        output += line + '\n';
      }
    }
  }

  const support::Fd& pipe_;
  pid_t script_;
  Clock::time_point deadline_ = Clock::now() + kTimeForAll;
  std::string line_;
};

[[noreturn]] void become_script(const support::Path& folder,
                                const support::Path& qemu, int output) {
  setpgid(0, 0);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  try {
    current_path(folder);
    setenv("PATH", (folder.string() + ":/usr/bin:/bin").c_str(), 1);
    // The sandbox lets LeakSanitizer trace nothing.
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
    setenv("UBSAN_OPTIONS", "halt_on_error=1:print_stacktrace=1", 1);
    sandbox::enter({.writable = {folder},
                    .memory_limit = worker::kMemoryLimit,
                    .readable = {{qemu}}});
    // QEMU alone is to answer the request to end.
    support::become({"/bin/sh", "-c", "trap '' TERM; . ./script"});
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
  _exit(127);
}

}  // namespace

std::string plain_flavour(const target::Blueprint& blueprint, bool sanitized) {
  target::Options options = blueprint.options();
  options.build.sanitize = sanitized;
  return options.flavour(blueprint.hosting().qemu, "+stock");
}

PlainRun run_on_plain_qemu(const std::string& flavour,
                           const std::string& script,
                           std::optional<std::size_t> commands) {
  const support::TemporaryFolder folder;
  const support::Path qemu = canonical(support::flavour_library(flavour));
  const support::Path wrapper =
      folder.path() / ("qemu-system-" + flavour.substr(0, flavour.find('+')));
  // QEMU starts its messages with the name that it is run by.
  const support::Path link = folder.path() / "real" / wrapper.filename();
  create_directory(link.parent_path());
  create_symlink(qemu, link);
  support::write_file(folder.path() / "script", script);
  support::write_file(
      wrapper,
      fmt::format("#!/bin/sh\nexec setpriv --pdeathsig KILL {} \"$@\"\n",
                  support::quoted_for_shell(link)));
  permissions(wrapper, std::filesystem::perms::owner_all);
  auto [ours, theirs] = support::Pipe();
  support::Child child(
      [&] { become_script(folder.path(), qemu, theirs.get()); });
  theirs = {};

  Listener listener(ours, child.pid());
  const bool lives = listener.await_silence([&]() -> Clock::duration {
    return !commands                      ? kTimeForAll
           : listener.replies < *commands ? kTimeForAReply
                                          : kTimeToSettle;
  });
  if (lives) {
    const std::string output = listener.output;
    kill(-child.pid(), SIGTERM);
    const bool hangs = listener.await_silence([] { return kTimeToEnd; });
    kill(-child.pid(), SIGKILL);
    if (support::interrupted()) {
      throw support::Interrupted();
    }
    return {hangs ? Verdict::kHang : Verdict::kOk, output};
  }
  const int code = WEXITSTATUS(child.wait());
  // Before its first reply, it has only refused its options.
  const bool began = !commands || listener.replies != 0 || code > 128;
  return {code == 0 || code == 126 || code == 127 || !began ? Verdict::kOk
          : code == kNoAnswer                               ? Verdict::kHang
                                                            : Verdict::kCrash,
          listener.output};
}

}  // namespace ringside::qtest

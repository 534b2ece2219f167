#include "harness/worker/afl_server.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "harness/support/fd.h"
#include "harness/support/mapping.h"
#include "harness/support/process.h"
#include "harness/worker/batches.h"
#include "harness/worker/containment.h"
#include "proxy/afl/forkserver.h"
#include "proxy/error.h"
#include "proxy/formats.h"

namespace ringside::worker {
namespace {

using proxy::afl::Forkserver;
using proxy::afl::Orders;

/// AFL++ looks for this in the program's file, to know that it needs no fork.
[[gnu::used, gnu::retain]] constexpr char kPersistent[] =
    "##SIG_AFL_PERSISTENT##";

constexpr timespec kCheckInterval{0, 200'000'000};
constexpr int kChecksBeforeKill = 600;
constexpr int kMostFruitlessStarts = 3;

proxy::Bytes read_input(const support::Path& file) {
  return file.empty() ? support::read_to_end(STDIN_FILENO, "stdin",
                                             proxy::kMaxInputFileSize)
                      : support::read_file(file, proxy::kMaxInputFileSize);
}

sandbox::Policy policy_of(const target::Blueprint& blueprint,
                          const ServeOptions& options,
                          const support::Path& scratch) {
  sandbox::Policy policy = policy_for(blueprint, scratch);
  policy.memory_limit += options.prefix_budget;
  if (!options.input_file.empty()) {
    // The tool makes the file anew for each input.
    policy.readable->push_back(absolute(options.input_file).parent_path());
  }
  return policy;
}

/// Where to list every input, so that benchmarks can run the same ones again.
/// None unless the variable is set.
support::Fd open_input_log() {
  const char* path = std::getenv("RINGSIDE_INPUT_LOG");
  return support::Fd(
      path != nullptr
          ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)
          : -1);
}

/// Hosts the target until the tool goes away. Returns the signal that a single
/// input, if that is all there is, should end the process with.
int work(const target::Blueprint& blueprint, const ServeOptions& options,
         const sandbox::Policy& policy, Forkserver& server, Counters& counters,
         Orders* orders) {
  support::Fd log = open_input_log();
  std::optional<Mutants> mutants;
  if (orders != nullptr) {
    // A worker that repeated its forerunner's mutants might die of the same.
    mutants.emplace(blueprint.format(),
                    orders->seed + (counters.executions.get() << 32));
  }
  contain(blueprint, policy);
  const target::Purpose purpose{
      options.model,
      // Other tools, such as afl-cmin, want each input's whole coverage.
      server.connected() && std::getenv(proxy::kFormatVariable) != nullptr,
      options.counters_file.empty() ? "" : blueprint.options().target};
  // Never destroyed: the process ends with it.
  static target::Target* const target = blueprint.start(purpose).release();
  const std::size_t size = target->map_size();
  proxy::Bytes own_map(size);
  if (!server.map().empty() && server.map().size() < size) {
    throw proxy::HarnessError(
        fmt::format("the map is too small; set AFL_MAP_SIZE={}", size));
  }
  const std::span<std::uint8_t> map =
      server.map().empty() ? own_map : server.map().first(size);
  AflExecutor executor(blueprint.format(), *target, map, counters,
                       options.prefix_budget, std::move(log));
  if (!server.connected()) {
    const int signal = executor.execute(read_input(options.input_file));
    // afl-cmin tries its smallest file, which may well have no steps, and gives
    // up unless that reaches an edge besides the sink.
    if (std::count(map.begin() + 1, map.end(), 0) + 1 == std::ssize(map)) {
      map.back() = 1;
    }
    return signal;
  }
  std::optional<Batches> batches;
  if (mutants) {
    batches.emplace(
        *orders, *mutants, executor,
        Batches::Settings{!options.counters_file.empty(), options.executions});
  }
  if (counters.greeted.get() == 0) {
    server.greet(size);
    counters.greeted.set(1);
  }
  const pid_t pid = getpid();
  counters.pid.set(pid);
  while (server.wait()) {
    counters.executing.set(1);
    const auto shared = server.input();
    const proxy::Bytes own =
        shared ? proxy::Bytes() : read_input(options.input_file);
    const proxy::ByteView file = shared.value_or(own);
    const int signal = batches ? batches->answer(file) : executor.execute(file);
    counters.executing.set(0);
    Forkserver::report(pid, signal);
  }
  return 0;
}

struct End {
  int status = 0;
  /// By someone else, and so whatever its input was.
  bool killed = false;
};

/// Waits for the worker to end, and ends one that is stuck or over its limit.
End watch(pid_t worker, const sandbox::Policy& policy,
          const Counters& counters) {
  sigset_t ended;
  sigemptyset(&ended);
  sigaddset(&ended, SIGCHLD);
  sigprocmask(SIG_BLOCK, &ended, nullptr);
  int status = 0;
  int stuck_checks = 0;
  bool at_fault = false;
  for (std::uint64_t seen = 0; waitpid(worker, &status, WNOHANG) == 0;) {
    sigtimedwait(&ended, nullptr, &kCheckInterval);
    const std::uint64_t executions = counters.executions.get();
    const bool stuck = std::exchange(seen, executions) == executions &&
                       counters.executing.get() != 0;
    stuck_checks = stuck ? stuck_checks + 1 : 0;
    if (stuck_checks > kChecksBeforeKill ||
        sandbox::over_limit(worker, policy)) {
      kill(worker, SIGKILL);
      at_fault = true;
    }
  }
  return {status,
          !at_fault && WIFSIGNALED(status) &&
              (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM)};
}

/// Ends this process by `signal`, unless that is 0.
int end_by(int signal) {
  if (signal != 0) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  return 0;
}

}  // namespace

int serve(const target::Blueprint& blueprint, const ServeOptions& options) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Forkserver server;
  const bool campaign = !options.counters_file.empty();
  const auto memory =
      campaign ? support::Mapping::file(options.counters_file, sizeof(Counters))
               : support::Mapping::shared(sizeof(Counters));
  Counters& counters = *memory.as<Counters>();
  counters.greeted.set(0);
  if (campaign) {
    server.free_segments_with_last_user();
  }
  std::optional<support::TemporaryFolder> own_scratch;
  const sandbox::Policy policy = policy_of(
      blueprint, options,
      !blueprint.traces() ? support::Path()
                          : offer_temporary_folder(
                                campaign ? options.counters_file.parent_path()
                                         : own_scratch.emplace().path()));
  // A confined process could not remove its own scratch folder.
  if (!server.connected() && own_scratch) {
    if (const pid_t worker = fork(); worker > 0) {
      const int status = watch(worker, policy, counters).status;
      own_scratch.reset();
      return WIFEXITED(status) ? WEXITSTATUS(status) : end_by(WTERMSIG(status));
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
  }
  if (!server.connected()) {
    return end_by(work(blueprint, options, policy, server, counters, nullptr));
  }

  // A target can ruin the process that hosts it. This one stays out of harm's
  // way, answers for a worker that dies, and starts the next.
  auto* const orders = proxy::afl::inherit_shared<Orders>();
  const pid_t keeper = getpid();
  for (int fruitless = 0; fruitless < kMostFruitlessStarts;) {
    const pid_t worker = fork();
    if (worker == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      return getppid() == keeper
                 ? work(blueprint, options, policy, server, counters, orders)
                 : 0;
    }
    if (worker < 0) {
      throw proxy::HarnessError::from_errno("starting a worker");
    }
    const auto [status, killed] = watch(worker, policy, counters);
    // It may have taken a request, or be about to answer one. So the campaign
    // starts the whole job again.
    if (killed && campaign) {
      throw proxy::HarnessError("the worker " +
                                support::describe_status(status));
    }
    if (WIFEXITED(status) && counters.executing.get() == 0) {
      return WEXITSTATUS(status);
    }
    fruitless = counters.executing.get() != 0 ? 0 : fruitless + 1;
    if (fruitless == 0) {
      counters.executing.set(0);
      // afl-fuzz has yet to see a mutant that killed it, and will run that
      // next. Its parent is not to blame.
      const bool in_batch = orders != nullptr && orders->is_found;
      if (in_batch) {
        std::ranges::fill(server.map(), 0);
      }
      Forkserver::report(worker, in_batch              ? 0
                                 : WIFSIGNALED(status) ? WTERMSIG(status)
                                                       : SIGABRT);
    }
  }
  throw proxy::HarnessError("the worker keeps dying before it runs an input");
}

}  // namespace ringside::worker

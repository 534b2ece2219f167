#include <thread>

#include "harness/campaign/runner.h"
#include "harness/cli/all_devices.h"
#include "harness/cli/common.h"
#include "harness/cli/fuzz.h"
#include "harness/cli/progress.h"
#include "harness/cluster/slurm.h"
#include "harness/support/interrupt.h"
#include "harness/support/json_file.h"

namespace ringside::cli {
namespace {

using namespace std::chrono_literals;
using campaign::Folder;
using campaign::Runner;

struct Overview {
  std::vector<Runner> runners;
  Runner total;
  campaign::Status status;
  bool has_damaged_finding = false;
  /// Nothing if Slurm does not answer.
  std::optional<std::vector<cluster::QueuedTask>> queued;

  [[nodiscard]] bool is_active() const {
    return total.running || (queued && !queued->empty());
  }

  /// Slurm's word for it, or else ours.
  [[nodiscard]] std::string state_of(const Runner& runner) const {
    for (const auto& [index, state, reason] :
         queued.value_or(std::vector<cluster::QueuedTask>())) {
      if (runner.name == "task" + index) {
        return reason.empty() ? state : fmt::format("{} ({})", state, reason);
      }
    }
    return runner.running ? "running" : "ended";
  }
};

Overview look_at(const Folder& folder) {
  // Slurm is asked first: once it has no task left, the files are final.
  Overview all{.queued = cluster::queued_tasks(folder.path())};
  all.runners = campaign::read_runners(folder);
  all.total = add_up(all.runners);
  for (const auto& task :
       all.queued.value_or(std::vector<cluster::QueuedTask>())) {
    const std::string name = "task" + task.index;
    if (std::none_of(all.runners.begin(), all.runners.end(),
                     [&](const Runner& each) { return each.name == name; })) {
      all.runners.push_back({name});
    }
  }
  findings::Stored stored = findings::load_all(folder.findings());
  all.has_damaged_finding = !stored.damaged.empty();
  all.status = {.seconds = all.total.seconds,
                .executions = all.total.executions,
                .edges = all.total.edges,
                .corpus = folder.corpus().size(),
                .stability = all.total.stability,
                .findings = std::move(stored.findings),
                .unconfirmed = folder.waiting()};
  return all;
}

/// Or until an interrupt. A cluster's controller should not be asked often.
void poll_until(const std::function<bool()>& has_ended) {
  for (auto pause = 500ms; !has_ended() && !support::interrupted();
       pause = std::min(pause * 5 / 4, 30'000ms)) {
    for (auto slept = 0ms; slept < pause && !support::interrupted();
         slept += 100ms) {
      std::this_thread::sleep_for(100ms);
    }
  }
}

Overview await_end(const Folder& folder) {
  Progress progress(std::nullopt);
  Overview all;
  poll_until([&] {
    all = look_at(folder);
    const bool has_ended = all.queued && !all.is_active();
    if (!has_ended) {
      progress.show(all.status, all.total.running ? all.total.rate : 0);
    }
    return has_ended;
  });
  return all;
}

nlohmann::json to_json(const Overview& all, const Folder& folder) {
  const auto counts_of = [](const Runner& runner) {
    return nlohmann::json{{"executions", runner.executions},
                          {"execs_per_second", runner.rate},
                          {"seconds", runner.seconds},
                          {"edges", runner.edges},
                          {"stability", or_null(runner.stability)},
                          {"jobs", runner.jobs},
                          {"runs", runner.runs},
                          {"restarts", runner.restarts}};
  };
  nlohmann::json json = counts_of(all.total);
  json.update({{"folder", folder.path().string()},
               {"active", all.is_active()},
               {"corpus", all.status.corpus},
               {"waiting", all.status.unconfirmed},
               {"findings", nlohmann::json::array()},
               {"runners", nlohmann::json::array()}});
  for (const findings::Finding& finding : all.status.findings) {
    json["findings"].push_back(summarize(finding));
  }
  for (const Runner& runner : all.runners) {
    json["runners"].push_back(counts_of(runner));
    json["runners"].back().update({{"name", runner.name},
                                   {"host", runner.host},
                                   {"state", all.state_of(runner)}});
  }
  if (const auto job = cluster::last_job(folder.path())) {
    json["slurm_job"] = *job;
  }
  return json;
}

std::string to_text(const Overview& all, const Folder& folder) {
  constexpr std::string_view kRow =
      "{:<9} {:<14} {:>4} {:>4} {:>13} {:>8}  {}\n";
  std::string text = fmt::format(kRow, "Runner", "Host", "Jobs", "Runs",
                                 "Executions", "A second", "State");
  for (const Runner& runner : all.runners) {
    text +=
        fmt::format(kRow, runner.name, runner.host, runner.jobs, runner.runs,
                    runner.executions,
                    runner.running ? fmt::format("{:.0f}", runner.rate) : "",
                    all.state_of(runner));
  }
  if (!all.queued) {
    text += "Slurm does not answer, so waiting tasks are not shown.\n";
  }
  return proxy::printable(text) + cli::to_text(all.status, folder.path());
}

}  // namespace

int print_status(const support::Path& path, const Arguments& arguments,
                 bool wait) {
  if (campaign::Rota::is_at(path)) {
    poll_until([&] {
      const auto queued = wait ? cluster::queued_tasks(path) : std::nullopt;
      return !wait || (queued && queued->empty());
    });
    Summary summary =
        summarize(campaign::Rota::open(path), arguments.with_doubted);
    summary.error.clear();
    return conclude(summary, arguments);
  }
  const Folder folder = Folder::open(path);
  const Overview all = wait ? await_end(folder) : look_at(folder);
  print(arguments.json ? support::json_text(to_json(all, folder))
                       : to_text(all, folder));
  return all.status.has_failures(arguments.with_doubted) ||
                 all.has_damaged_finding
             ? kFound
             : kNothingFound;
}

void add_status(CommandLine& line) {
  const auto wait = std::make_shared<bool>();
  CLI::App& command =
      line.add("status", "Show how a campaign stands, here or on a cluster",
               [wait](const Arguments& arguments) {
                 return print_status(arguments.folder, arguments, *wait);
               });
  command.add_option("DIR", line.arguments.folder, "A campaign's folder")
      ->required();
  command.add_flag("--wait", *wait, "Show its progress until it has ended");
  line.add_with_doubted(command);
  line.add_json(command);
  line.add_trust(command);
}

}  // namespace ringside::cli

#include "harness/cli/fuzz.h"

#include "harness/campaign/campaign.h"
#include "harness/cli/all_devices.h"
#include "harness/cli/common.h"
#include "harness/cli/dumps.h"
#include "harness/cli/duration.h"
#include "harness/cli/progress.h"
#include "harness/cluster/slurm.h"
#include "harness/support/interrupt.h"
#include "harness/support/json_file.h"
#include "harness/target/capabilities.h"
#include "harness/worker/worker.h"

namespace ringside::cli {
namespace {

/// A thousand tasks write their logs to one file system.
constexpr double kSecondsBetweenLinesOfATask = 300;

struct ClusterArguments {
  std::vector<std::string> options;
  bool wait = false;
  /// Set in a task: how many findings there were at the submission.
  std::optional<std::size_t> known_findings;
};

double per_execution(std::uint64_t amount, const campaign::Status& status) {
  return static_cast<double>(amount) /
         std::max<std::uint64_t>(status.executions, 1);
}

Summary run_plan(Plan plan) {
  const support::Path folder = plan.settings.folder;
  const bool with_doubted = plan.settings.with_doubted;
  std::size_t earlier_findings = 0;
  const campaign::Status status = campaign::explaining_full_disk(folder, [&] {
    Progress progress =
        plan.settings.task ? Progress(std::nullopt, kSecondsBetweenLinesOfATask)
                           : Progress(plan.settings.time);
    campaign::Campaign campaign(*plan.blueprint, std::move(plan.settings));
    earlier_findings = count(campaign.earlier_findings(), with_doubted);
    campaign.replay(false);
    campaign::Status last =
        campaign.fuzz([&](const campaign::Status& now) { progress.show(now); });
    progress.show_note(last);
    return last;
  });
  if (const int signal = support::interrupting_signal();
      signal != 0 && signal != SIGINT) {
    note("stopped by " + support::signal_name(signal));
  }
  // A run that has found something has shown that much, fuzzing or not.
  const bool has_news =
      count(status.findings, with_doubted) > earlier_findings ||
      (status.has_failures(with_doubted) &&
       support::interrupting_signal() != 0);
  return {cli::to_json(status, folder), cli::to_text(status, folder),
          status.has_failures(with_doubted), has_news ? "" : status.shortfall};
}

std::vector<std::string> command_of_a_task(const Arguments& arguments,
                                           std::size_t known_findings,
                                           std::vector<std::string> words) {
  words.front() = std::filesystem::read_symlink("/proc/self/exe");
  const auto add = [&](const char* flag, const auto& value) {
    if (value) {
      words.push_back(fmt::format("{}={}", flag, *value));
    }
  };
  add("--as-task", std::optional(known_findings));
  add("--jobs", std::optional(arguments.jobs));
  add("--time", arguments.time);
  add("--executions", arguments.executions);
  add("--seed", arguments.seed);
  words.push_back(worker::budget_flag(prefix_budget(arguments)));
  for (const auto& [flag, given] :
       {std::pair("--until-finding", arguments.until_finding),
        std::pair("--with-doubted", arguments.with_doubted),
        std::pair("--no-sanitizer-pass", arguments.skip_sanitizer)}) {
    if (given) {
      words.emplace_back(flag);
    }
  }
  return words;
}

int follow(const std::string& job, const support::Path& folder,
           const Arguments& arguments, const ClusterArguments& own) {
  note(fmt::format(
      "submitted Slurm job {0}; 'ringside status {1}' shows it, and "
      "'scancel {0}' ends it",
      job, folder.string()));
  return print_status(folder, arguments, own.wait);
}

int submit(const Arguments& arguments, const ClusterArguments& own) {
  cluster::Submission submission{.tasks = *arguments.tasks,
                                 .cores = arguments.jobs,
                                 .options = own.options};
  cluster::check(submission);
  Plan plan = make_plan(arguments);
  if (const auto* remote = plan.blueprint->remote();
      remote != nullptr && remote->is_shared()) {
    throw proxy::UserError(
        "tasks cannot share one socket; give --spawn, and write {dir} in the "
        "socket's path");
  }
  const support::Path folder = plan.settings.folder;
  submission.time = std::exchange(plan.settings.time, std::nullopt);
  const std::string job = campaign::explaining_full_disk(folder, [&] {
    {
      campaign::Campaign campaign(*plan.blueprint, std::move(plan.settings));
      campaign.replay(false);
      submission.command = command_of_a_task(
          arguments, count(campaign.earlier_findings(), arguments.with_doubted),
          worker::hosting_command(campaign.triage().blueprint(), "fuzz"));
    }
    const campaign::Claim claim(folder);
    cluster::refuse_if_queued(folder);
    return cluster::submit(folder, submission);
  });
  return follow(job, folder, arguments, own);
}

/// Each task has devices of its own, so their campaigns are ordinary ones.
int fuzz_all(const Arguments& arguments, const ClusterArguments& own) {
  cluster::Submission submission{.tasks = arguments.tasks.value_or(1),
                                 .cores = arguments.jobs,
                                 .options = own.options};
  if (arguments.tasks) {
    cluster::check(submission);
  }
  AllDevices all(arguments);
  const support::Path folder = absolute(all.rota().path());
  if (own.known_findings) {
    all.share_out(cluster::this_task());
  } else {
    cluster::refuse_if_queued(folder);
  }
  if (!arguments.tasks) {
    all.fuzz();
    all.write_page();
    const int code =
        conclude(summarize(all.rota(), arguments.with_doubted), arguments);
    return own.known_findings ? kNothingFound : code;
  }
  std::vector<std::string> words = arguments.target.arguments();
  words.insert(words.begin(), {"", "fuzz"});
  words.push_back("--output=" + folder.string());
  for (const std::string& name : all.names()) {
    words.push_back("--only=" + name);
  }
  if (arguments.seeds) {
    words.push_back("--seeds=" + *arguments.seeds);
  }
  if (!arguments.rings.empty()) {
    words.push_back("--rings=" + arguments.rings);
  }
  submission.tasks =
      std::min<std::size_t>(submission.tasks, all.names().size());
  submission.command = command_of_a_task(arguments, 0, std::move(words));
  if (arguments.time) {
    submission.time = parse_duration(*arguments.time);
  }
  return follow(cluster::submit(folder, submission), folder, arguments, own);
}

int fuzz(const Arguments& arguments, const ClusterArguments& own) {
  if (means_all(arguments)) {
    return fuzz_all(arguments, own);
  }
  if (own.known_findings) {
    campaign::Task task = cluster::this_task();
    task.known_findings = *own.known_findings;
    // Slurm would show a finding as a task that has failed.
    print(run_plan(make_plan(arguments, task)).text);
    return kNothingFound;
  }
  return arguments.tasks ? submit(arguments, own)
                         : conclude(fuzz_one(arguments), arguments);
}

}  // namespace

support::Path choose_folder(const Arguments& arguments, const std::string& name,
                            std::unique_ptr<campaign::NewFolder>& made) {
  if (!arguments.output.empty()) {
    return arguments.output;
  }
  if (campaign::Folder::holds_campaign(arguments.target.target)) {
    return arguments.target.target;
  }
  made = std::make_unique<campaign::NewFolder>("ringside-out", name);
  return made->path();
}

Summary fuzz_one(const Arguments& arguments) {
  return run_plan(make_plan(arguments));
}

int conclude(const Summary& summary, const Arguments& arguments) {
  if (!summary.error.empty()) {
    throw proxy::HarnessError(summary.error);
  }
  print(arguments.json ? support::json_text(summary.json) : summary.text);
  return summary.found ? kFound : kNothingFound;
}

nlohmann::json or_null(const std::optional<double>& figure) {
  return figure ? nlohmann::json(*figure) : nlohmann::json();
}

nlohmann::json to_json(const campaign::Status& status,
                       const support::Path& folder) {
  auto list = nlohmann::json::array();
  for (const findings::Finding& finding : status.findings) {
    list.push_back(summarize(finding));
  }
  return {
      {"executions", status.executions},
      {"sanitized_executions", status.sanitized},
      {"execs_per_second", status.rate()},
      {"stability", or_null(status.stability)},
      {"waiting", status.unconfirmed},
      {"corpus", status.corpus},
      {"findings", list},
      {"folder", absolute(folder).string()},
      {"seconds", status.seconds},
      {"edges", status.edges},
      {"working_share", per_execution(status.did_work, status)},
      {"failing_share", per_execution(status.failed, status)},
      {"resident_mib", status.resident_bytes / 1048576.0},
      {"prefix_cache",
       {{"saved_share", status.saved_share()},
        {"checkpoints", status.checkpoints},
        {"evictions", status.evictions},
        {"peak_mib", status.checkpoint_bytes / 1048576.0}}},
      {"note", status.note},
      {"restarts", status.restarts},
      {"triage_share", status.triage_seconds / std::max(status.seconds, 1.0)},
      {"microseconds",
       {{"afl", per_execution(status.waiting, status) / 1000},
        {"restore", per_execution(status.restoring, status) / 1000},
        {"run", per_execution(status.running, status) / 1000}}}};
}

std::string to_text(const campaign::Status& status,
                    const support::Path& folder) {
  const std::size_t found = count(status.findings, false);
  std::string text = proxy::printable(
      fmt::format("{} executions in {} ({:.0f} a second), {} edges, corpus {}, "
                  "stability {}\n"
                  "{} finding{} in {}\n",
                  status.executions, format_duration(status.seconds),
                  status.rate(), status.edges, status.corpus,
                  status.stability ? fmt::format("{:.1f}%", *status.stability)
                                   : "not measured",
                  found, found == 1 ? "" : "s", folder.string()));
  return text + describe(status.findings) +
         describe_unconfirmed(status.unconfirmed, folder) +
         (status.shortfall.empty()
              ? ""
              : proxy::printable("Note that " + status.shortfall + ".\n"));
}

Plan make_plan(const Arguments& arguments, std::optional<campaign::Task> task) {
  campaign::Settings settings{
      .time = arguments.time ? std::optional(parse_duration(*arguments.time))
                             : std::nullopt,
      .executions = arguments.executions,
      .seed = arguments.seed,
      .jobs = arguments.jobs,
      .until_finding = arguments.until_finding,
      .with_doubted = arguments.with_doubted,
      .sanitize_corpus = !arguments.skip_sanitizer,
      .prefix_budget = prefix_budget(arguments),
      .task = std::move(task),
  };
  Job job;
  if (arguments.seeds) {
    Arguments with_seeds = arguments;
    with_seeds.inputs = {*arguments.seeds};
    job = open_job(with_seeds, false, true);
    settings.seeds.emplace();
    for (NamedInput& seed : job.inputs) {
      settings.seeds->push_back(std::move(seed.input));
    }
  } else {
    job.blueprint = open_target(arguments.target);
  }
  std::unique_ptr<campaign::NewFolder> made;
  settings.folder = choose_folder(arguments, job.blueprint->name(), made);
  if (!settings.task) {
    cluster::refuse_if_queued(settings.folder);
  }
  if (const auto* remote = job.blueprint->remote();
      remote != nullptr && remote->is_shared() && settings.jobs > 1) {
    note(
        "jobs cannot share one socket, so only one runs; for more, give "
        "--spawn and write {dir} in the socket's path");
    settings.jobs = 1;
  }
  warn_if_uncontained();
  return {std::move(job.blueprint), std::move(settings), std::move(made)};
}

void add_prefix_cache(CommandLine& line, CLI::App& command) {
  command
      .add_flag("--no-prefix-cache", line.arguments.no_prefix_cache,
                "Run every input from its start")
      ->excludes(command.add_option(
          "--snapshot-memory", line.arguments.snapshot_memory,
          "For each job's checkpoints of prefixes (default: 256M)"));
}

void add_campaign_flags(CommandLine& line, CLI::App& command) {
  command.add_option(
      "-o,--output", line.arguments.output,
      "The campaign's folder (default: a new one in ringside-out)");
  command.add_option(
      "-i,--seeds", line.arguments.seeds,
      "A start input, a folder of them or a campaign, in place "
      "of the target's own; or a recording or a memory dump to go on from");
  add_rings(line, command);
  command
      .add_option(
          "--only", line.arguments.only,
          "For the target 'all': the devices that fit, as in 'virtio-*'")
      ->allow_extra_args(false);
  command.add_option("--time", line.arguments.time,
                     "Stop after 90s, 10m, 2h...");
  command
      .add_option("--executions", line.arguments.executions,
                  "Stop after about this many executions a job")
      ->check(CLI::PositiveNumber);
  command.add_option("--jobs", line.arguments.jobs, "Run this many afl-fuzz")
      ->check(CLI::Range(1, 1024));
  command.add_option("--seed", line.arguments.seed, "Seed the random choices")
      ->check(CLI::NonNegativeNumber);
  command.add_flag("--no-sanitizer-pass", line.arguments.skip_sanitizer,
                   "Do not use the sanitized build beside the fast one");
  add_prefix_cache(line, command);
  line.add_with_doubted(command);
  line.add_json(command);
}

void add_fuzz(CommandLine& line) {
  const auto own = std::make_shared<ClusterArguments>();
  CLI::App& command = line.add_with_target(
      "fuzz", "Start or resume a campaign",
      [own](const Arguments& arguments) { return fuzz(arguments, *own); });
  add_campaign_flags(line, command);
  command.add_flag("--until-finding", line.arguments.until_finding,
                   "Stop at the first new finding");
  CLI::Option* slurm =
      command
          .add_option("--slurm", line.arguments.tasks,
                      "Submit this many tasks to Slurm, each with --jobs cores")
          ->check(CLI::Range(1, 100'000));
  command
      .add_option("--sbatch", own->options,
                  "Options for sbatch, as in --sbatch='-p long --mem=4G'")
      ->allow_extra_args(false)
      ->needs(slurm);
  command
      .add_flag("--wait", own->wait, "Show the tasks' progress until they end")
      ->needs(slurm);
  command.add_option("--as-task", own->known_findings)->group("");
}

}  // namespace ringside::cli

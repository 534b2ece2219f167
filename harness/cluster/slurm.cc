#include "harness/cluster/slurm.h"

#include <cstdlib>

#include "harness/support/json_file.h"
#include "harness/support/process.h"
#include "harness/support/shell.h"

namespace ringside::cluster {
namespace {

using namespace std::chrono_literals;
using proxy::HarnessError;
using proxy::UserError;
using support::Path;

constexpr int kFormat = 1;
/// For a task's start, and for confirming its last suspects.
constexpr auto kSpareTime = 10min;

Path script_of(const Path& folder) {
  return weakly_canonical(folder) / "slurm" / "job.sh";
}
Path record_of(const Path& folder) { return folder / "slurm" / "job.json"; }

/// As an #SBATCH line has to spell it.
std::string log_pattern(const Path& folder) {
  std::string pattern;
  for (const char c : folder.native()) {
    pattern += c == '%' ? "%%" : c == '"' ? "\\\"" : std::string(1, c);
  }
  return '"' + pattern + "/task%a.log\"";
}

/// Every option is in the script, where a later line overrides an earlier one.
/// One on sbatch's command line would beat the user's.
std::string script_for(const Submission& submission, const Path& folder) {
  std::vector<std::string> options = {
      "--job-name=ringside",
      fmt::format("--array=0-{}", submission.tasks - 1),
      "--requeue",
      "--open-mode=append",
      "--output=" + log_pattern(folder),
      fmt::format("--cpus-per-task={}", submission.cores)};
  if (submission.time) {
    options.push_back(fmt::format(
        "--time={}", (*submission.time * 21 / 20 + kSpareTime) / 1min));
  }
  options.insert(options.end(), submission.options.begin(),
                 submission.options.end());
  std::string script = "#!/bin/sh\n";
  for (const std::string& option : options) {
    script += fmt::format("#SBATCH {}\n", proxy::trim(option));
  }
  script += "exec";
  for (const std::string& word : submission.command) {
    script += ' ' + support::quoted_for_shell(word);
  }
  return script + '\n';
}

std::string one_line(std::string_view text) {
  std::string line;
  for (const std::string_view part : proxy::split_lines(text)) {
    line += fmt::format("{}{}", line.empty() ? "" : "; ", part);
  }
  return line;
}

std::uint64_t number_in(const char* variable) {
  const char* text = std::getenv(variable);
  const auto number = proxy::parse_number(text != nullptr ? text : "");
  if (!number) {
    throw UserError(fmt::format(
        "{} is not set: only a job array of --slurm can run this", variable));
  }
  return *number;
}

}  // namespace

void check(const Submission& submission) {
  for (const std::string& option : submission.options) {
    if (!proxy::trim(option).starts_with('-') ||
        option.find_first_of("\r\n") != std::string::npos) {
      throw UserError(
          fmt::format("--sbatch {}: expected one line of options, such as "
                      "--sbatch='--partition=long --mem=4G'",
                      proxy::excerpt(option)));
    }
  }
  if (!support::find_program("sbatch")) {
    throw HarnessError("sbatch is not in PATH; --slurm needs Slurm's commands");
  }
}

std::string submit(const Path& folder, const Submission& submission) {
  const Path script = script_of(folder);
  if (script.native().find_first_of("\\\n") != std::string::npos) {
    throw UserError(folder, "",
                    "Slurm cannot write logs to a path with a backslash or a "
                    "line break in it");
  }
  create_directories(script.parent_path());
  support::write_file(script, script_for(submission, script.parent_path()));
  const auto [status, out, err] =
      support::capture({{"sbatch", "--parsable", script}});
  std::string job(proxy::trim(out.substr(0, out.find_first_of(";\n"))));
  if (status != 0 || !proxy::parse_number(job)) {
    const std::string cause = fmt::format(
        "sbatch {}: {}", support::describe_status(status), one_line(err));
    const std::string lower = proxy::to_lower(err);
    for (const char* word : {"invalid", "unrecognized", "not available"}) {
      if (lower.find(word) != std::string::npos) {
        throw UserError(cause);
      }
    }
    throw HarnessError(cause);
  }
  support::write_file(record_of(folder),
                      support::json_text({{"format", kFormat}, {"job", job}}));
  return job;
}

std::optional<std::string> last_job(const Path& folder) {
  if (std::error_code ignored; !exists(record_of(folder), ignored)) {
    return std::nullopt;
  }
  return support::read_unless_damaged(
      record_of(folder), {1, kFormat}, [](const nlohmann::json& json) {
        return json.at("job").get<std::string>();
      });
}

std::optional<std::vector<QueuedTask>> queued_tasks(const Path& folder) {
  std::vector<QueuedTask> tasks;
  const auto job = last_job(folder);
  if (!job || !support::find_program("squeue")) {
    return tasks;
  }
  const auto [status, out, err] =
      support::capture({{"squeue", "--noheader", "--array", "--jobs=" + *job,
                         "--format=%K\n%T\n%r\n%o"}});
  if (status != 0 && err.find("Invalid job id") == std::string::npos) {
    return std::nullopt;
  }
  const auto lines = proxy::split_lines(out);
  for (std::size_t at = 0; at + 3 < lines.size(); at += 4) {
    // On another cluster, the number is that of another job.
    if (lines[at + 3] == script_of(folder).native()) {
      tasks.push_back(
          {std::string(lines[at]), proxy::to_lower(lines[at + 1]),
           std::string(lines[at + 2] == "None" ? "" : lines[at + 2])});
    }
  }
  return tasks;
}

void refuse_if_queued(const Path& folder) {
  if (const auto tasks = queued_tasks(folder); tasks && !tasks->empty()) {
    throw UserError(
        folder, "",
        fmt::format("another campaign is running in this folder, as "
                    "Slurm job {0}; 'scancel {0}' ends it",
                    *last_job(folder)));
  }
}

campaign::Task this_task() {
  return {static_cast<unsigned>(number_in("SLURM_ARRAY_TASK_ID")),
          std::max<unsigned>(number_in("SLURM_ARRAY_TASK_COUNT"), 1),
          std::to_string(number_in("SLURM_ARRAY_JOB_ID"))};
}

}  // namespace ringside::cluster

#include "harness/campaign/afl_job.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>

#include "harness/support/installation.h"
#include "harness/support/resource_limits.h"
#include "harness/worker/worker.h"
#include "proxy/error.h"
#include "proxy/formats.h"
#include "proxy/text.h"

namespace ringside::campaign {
namespace {

using namespace std::chrono_literals;
using proxy::HarnessError;

/// Neighbours differ as much as they can. afl-fuzz's default depends on its
/// version, so none is left to that.
constexpr const char* kSchedules[] = {"fast",  "explore", "rare",
                                      "coe",   "exploit", "lin",
                                      "mmopt", "quad",    "seek"};

/// afl-fuzz adds a line for each entry that it picks.
constexpr off_t kLargestLog = 1 << 20;
/// It stops after the input that it is running, which usually takes far less.
constexpr auto kTimeToStop = 2s;
/// afl-fuzz talks to its target on fds 198 and 199.
constexpr unsigned kLeastOpenFiles = 200;

std::string without_colours(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\x1b') {
      i = std::min(text.find_first_of("mhlBKJH", i), text.size());
    } else if (text[i] >= ' ' || text[i] == '\n') {
      plain += text[i];
    }
  }
  return plain;
}

const std::string& afl_help() {
  static const std::string help =
      without_colours(support::capture({{"afl-fuzz", "-h"}}).out);
  return help;
}

/// The worker's message if it left one, or else afl-fuzz's.
std::string reason_in(const support::Path& log) {
  const std::string text = without_colours(
      proxy::as_text(support::read_file(log, std::size_t{1} << 30)));
  for (const std::string_view mark :
       {"ringside: ", "PROGRAM ABORT : ", "SYSTEM ERROR : "}) {
    if (const std::size_t at = text.rfind(mark); at != std::string::npos) {
      return ": " + text.substr(at + mark.size(),
                                text.find('\n', at) - at - mark.size());
    }
  }
  return "";
}

support::Fd open_log(const support::Path& log) {
  support::Fd file(open(
      log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600));
  if (!file) {
    throw HarnessError::from_errno("writing " + log.string());
  }
  return file;
}

support::Path start_folder(const Folder& folder,
                           const AflJob::Settings& settings,
                           const support::Path& scratch) {
  if (settings.left_out.empty()) {
    return folder.corpus_folder();
  }
  support::Path start = scratch / "start";
  create_directory(start);
  for (const support::Path& entry : folder.corpus()) {
    if (!settings.left_out.contains(entry.filename())) {
      copy_file(entry, start / entry.filename());
    }
  }
  return start;
}

support::Command command_for(const Folder& folder,
                             const target::Blueprint& blueprint,
                             const AflJob::Settings& settings,
                             const support::Path& scratch,
                             const support::Fd& log) {
  support::Command command{
      .arguments = {"afl-fuzz", "-i", start_folder(folder, settings, scratch),
                    "-o", settings.folder.parent_path(), "-S",
                    settings.folder.filename(), "-t", "60000", "-G",
                    std::to_string(proxy::kMaxInputSize)},
      .environment = afl_environment(),
      .fds = {{1, log.get()}, {2, log.get()}},
      .orphan_signal = SIGTERM,
  };
  auto& arguments = command.arguments;
  const auto add = [&](const char* flag, const auto& number) {
    if (number) {
      arguments.insert(arguments.end(), {flag, std::to_string(*number)});
    }
  };
  add("-s", settings.seed);
  add("-E", settings.executions);
  add("-b", settings.core);
  arguments.insert(arguments.end(),
                   {"-p", kSchedules[settings.number % std::size(kSchedules)]});
  // From 4.20 a deterministic stage is on, which our mutators do better.
  if (afl_help().find(" -z ") != std::string::npos) {
    arguments.emplace_back("-z");
  }
  arguments.emplace_back("--");
  for (const std::string& word : worker::hosting_command(blueprint, "serve")) {
    arguments.push_back(word);
  }
  arguments.push_back("--counters=" + (scratch / "counters").string());
  arguments.push_back(worker::budget_flag(settings.prefix_budget));
  add("--executions", settings.executions);
  if (exists(folder.model_file())) {
    arguments.push_back("--model=" + folder.model_file().string());
  }
  command.environment.merge(std::map<std::string, std::string>{
      {"AFL_CUSTOM_MUTATOR_LIBRARY", support::mutator_library()},
      {"AFL_DEBUG_CHILD", "1"},
      {"AFL_FORKSRV_INIT_TMOUT", "300000"},
      {"AFL_SYNC_TIME", "1"},
      {"AFL_TMPDIR", scratch},
      {proxy::kFormatVariable, blueprint.format_name()},
  });
  if (!blueprint.format().suits_byte_mutations()) {
    command.environment["AFL_CUSTOM_MUTATOR_ONLY"] = "1";
    // From 4.40, this stage changes bytes all the same. Earlier versions would
    // warn of the name, and then sleep for 2 s.
    if (afl_version() >= "4.40") {
      command.environment["AFL_FRAMESHIFT_DISABLE"] = "1";
    }
  }
  return command;
}

}  // namespace

std::string afl_version() {
  support::require_open_files(kLeastOpenFiles, "afl-fuzz");
  if (!support::find_program("afl-fuzz")) {
    throw HarnessError(
        "afl-fuzz is not in PATH; install AFL++ (apt-get install afl++)");
  }
  const std::string& help = afl_help();
  constexpr std::string_view kName = "afl-fuzz++";
  const std::size_t at = help.find(kName);
  if (at == std::string::npos) {
    throw HarnessError("the afl-fuzz in PATH is not AFL++'s");
  }
  const std::size_t start = at + kName.size();
  return help.substr(start, help.find_first_of(" \n", start) - start);
}

std::vector<unsigned> allowed_cores() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<unsigned> cores;
  for (unsigned core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) {
      cores.push_back(core);
    }
  }
  return cores;
}

std::map<std::string, std::string> afl_environment() {
  // afl-fuzz and the worker take turns, which is fastest on one core. If the
  // user has chosen that core, afl-fuzz must not move to another.
  return {{allowed_cores().size() == 1 ? "AFL_NO_AFFINITY" : "AFL_TRY_AFFINITY",
           "1"},
          {"AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES", "1"},
          {"AFL_SKIP_CPUFREQ", "1"},
          {"AFL_NO_UI", "1"}};
}

AflJob::AflJob(const Folder& folder, const target::Blueprint& blueprint,
               const Settings& settings)
    : log_(settings.folder.string() + ".log"),
      log_file_(open_log(log_)),
      counters_(support::Mapping::file(scratch_.path() / "counters",
                                       sizeof(worker::Counters))),
      child_(command_for(folder, blueprint, settings, scratch_.path(),
                         log_file_)) {}

bool AflJob::running() {
  if (child_.wait_for(0ms)) {
    return false;
  }
  if (lseek(log_file_.get(), 0, SEEK_END) > kLargestLog) {
    std::ignore = ftruncate(log_file_.get(), 0);
  }
  return true;
}

std::string AflJob::describe_end() {
  return "afl-fuzz " + support::describe_status(child_.wait()) +
         reason_in(log_);
}

void AflJob::ask_to_stop() {
  if (!asked_to_stop_) {
    asked_to_stop_ = std::chrono::steady_clock::now();
    child_.send(SIGTERM);
  }
}

void AflJob::stop() {
  ask_to_stop();
  const auto left =
      *asked_to_stop_ + kTimeToStop - std::chrono::steady_clock::now();
  if (!child_.wait_for(std::max(left / 1ms * 1ms, 0ms))) {
    child_.send(SIGKILL);
    child_.wait();
  }
}

}  // namespace ringside::campaign

#include "harness/campaign/campaign.h"

#include <algorithm>
#include <list>
#include <thread>

#include "harness/campaign/afl_files.h"
#include "harness/campaign/afl_job.h"
#include "harness/campaign/history.h"
#include "harness/campaign/inspector.h"
#include "harness/catalog/open.h"
#include "harness/sandbox/sandbox.h"
#include "harness/support/hash.h"
#include "harness/support/installation.h"
#include "harness/support/interrupt.h"

namespace ringside::campaign {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using target::Blueprint;
using target::Input;

/// The campaign's own copy of the target, which cannot change under it.
std::unique_ptr<Blueprint> open_copy(const Folder& folder,
                                     target::Options options) {
  options.target = folder.path();
  return catalog::open(options);
}

/// Null unless there is a sanitized build besides the one being fuzzed.
std::unique_ptr<Blueprint> open_sanitized(const Blueprint& blueprint) {
  target::Options options = blueprint.options();
  if (std::exchange(options.build.sanitize, true) ||
      !exists(support::flavour_library(
          options.flavour(blueprint.architecture())))) {
    return nullptr;
  }
  return catalog::open(options);
}

/// The model that a new campaign runs with: that of its seeds, if they name
/// one.
std::string model_of(const std::vector<Input>& seeds) {
  const auto naming =
      std::find_if(seeds.begin(), seeds.end(),
                   [](const Input& seed) { return !seed.model.empty(); });
  return naming != seeds.end() ? naming->model : "";
}

/// afl-fuzz cannot use a seed that fails, so that becomes a finding at once.
void plant_seeds(const Folder& folder, const Blueprint& blueprint,
                 const std::vector<Input>& seeds, bool chosen,
                 findings::Triage& triage) {
  // A resumed afl-fuzz ignores its seeds, but takes inputs from other fuzzers.
  const bool resumed = exists(folder.job(0) / "queue");
  const support::Path into =
      resumed ? folder.afl() / "added" / "queue" : folder.seeds();
  const std::string model = folder.model();
  const auto plant = [&](const Input& input) {
    create_directories(into);
    const std::string name =
        resumed ? fmt::format("id:{:06}", support::files_in(into).size())
                : support::hash_text(support::hash(input.bytes));
    support::write_file(into / name, input.bytes);
  };
  for (const Input& seed : seeds) {
    if (const Input input = blueprint.adopt(seed, model);
        !triage.check(input, 0) && !input.bytes.empty()) {
      plant(input);
    }
  }
  if (!resumed) {
    // afl-fuzz favours what is short, and would neglect the user's long seeds.
    // But a backend's seed may fail there by repetition alone.
    if (!chosen || support::files_in(into).empty() ||
        blueprint.remote() != nullptr) {
      plant(blueprint.adopt({blueprint.format().empty_input()}, model));
    }
    for (const Input& learned : blueprint.learned_inputs(model)) {
      plant(learned);
    }
  }
}

Status observe(const Folder& folder, const std::list<AflJob>& jobs) {
  Status status;
  unsigned index = 0;
  for (const AflJob& job : jobs) {
    const worker::Counters& counters = job.counters();
    status.executions += counters.executions.get();
    status.did_work += counters.did_work.get();
    status.failed += counters.findings.get();
    status.waiting += counters.waiting.get();
    status.restoring += counters.restoring.get();
    status.running += counters.running.get();
    status.saved += counters.saved.get();
    status.checkpoints += counters.checkpoints.get();
    status.evictions += counters.evictions.get();
    status.checkpoint_bytes =
        std::max(status.checkpoint_bytes, counters.checkpoint_bytes.get());
    const AflStats stats = read_stats(folder.job(index++));
    status.edges = std::max({status.edges, stats.edges, counters.edges.get()});
    if (stats.stability) {
      status.stability =
          std::min(*stats.stability, status.stability.value_or(100));
    }
  }
  status.note = jobs.front().counters().note.get();
  status.corpus = folder.corpus().size();
  status.resident_bytes =
      sandbox::resident_bytes(
          static_cast<pid_t>(jobs.front().counters().pid.get()))
          .value_or(0);
  return status;
}

}  // namespace

Status run(const Blueprint& given, const Settings& settings,
           const std::function<void(const Status&)>& progress) {
  std::map<std::string, std::string> versions = {{"ringside", RINGSIDE_VERSION},
                                                 {"afl++", afl_version()}};
  const bool resumed = Folder::holds_campaign(settings.folder) &&
                       !Folder::open(settings.folder).corpus().empty();
  const std::vector<Input> seeds = settings.seeds ? *settings.seeds
                                   : resumed      ? std::vector<Input>()
                                                  : given.start_inputs();
  // A target that cannot start should leave no folder behind.
  std::string model =
      resumed ? Folder::open(settings.folder).model() : model_of(seeds);
  {
    worker::Worker trial(given);
    model = trial.model(model);
    if (const std::string qemu = trial.qemu_version(); !qemu.empty()) {
      versions["qemu"] = qemu;
    }
  }
  const Folder folder = Folder::claim(settings.folder, given);
  if (!model.empty()) {
    support::write_file(folder.model_file(), model);
  }
  const auto blueprint = open_copy(folder, given.options());
  const auto sanitized =
      settings.sanitize_corpus ? open_sanitized(*blueprint) : nullptr;
  findings::Triage triage(*blueprint, sanitized.get(), folder.findings(),
                          versions);
  const std::size_t known = triage.findings().size();
  plant_seeds(folder, *blueprint, seeds, settings.seeds.has_value(), triage);

  const Clock::time_point start = Clock::now();
  std::list<AflJob> jobs;
  for (unsigned index = 0; index < settings.jobs; ++index) {
    jobs.emplace_back(
        folder, *blueprint,
        AflJob::Settings{index, settings.seed, settings.executions,
                         settings.prefix_budget});
  }
  Inspector inspector(folder, triage, sanitized != nullptr);
  const auto seconds = [&] {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  const auto found = [&] {
    return settings.until_finding && triage.findings().size() > known;
  };
  const auto all_finished = [&] {
    return std::count_if(jobs.begin(), jobs.end(),
                         std::mem_fn(&AflJob::running)) == 0;
  };
  History history(folder);
  Status status;
  for (unsigned tick = 0;
       !support::interrupted() && !found() && !triage.target_ended() &&
       !all_finished() &&
       (!settings.time || Clock::now() - start < *settings.time);
       ++tick) {
    if (tick % 10 == 9) {
      status = observe(folder, jobs);
      status.seconds = seconds();
      status.findings = triage.findings();
      history.add(status);
      progress(status);
    }
    inspector.check();
    std::this_thread::sleep_for(100ms);
  }
  const std::uint64_t resident = status.resident_bytes;
  const double elapsed = seconds();
  std::for_each(jobs.begin(), jobs.end(), std::mem_fn(&AflJob::stop));
  inspector.finish(!found());
  status = observe(folder, jobs);
  status.seconds = elapsed;
  status.resident_bytes = resident;
  history.add(status);
  status.findings = triage.findings();
  return status;
}

}  // namespace ringside::campaign

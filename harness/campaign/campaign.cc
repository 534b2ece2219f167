#include "harness/campaign/campaign.h"

#include <algorithm>
#include <thread>

#include "harness/campaign/fleet.h"
#include "harness/campaign/inspector.h"
#include "harness/campaign/sanitizer_turns.h"
#include "harness/campaign/seeds.h"
#include "harness/campaign/sources.h"
#include "harness/campaign/status_writer.h"
#include "harness/catalog/open.h"
#include "harness/support/hash.h"
#include "harness/support/installation.h"
#include "harness/support/interrupt.h"
#include "harness/support/note.h"
#include "harness/worker/worker.h"
#include "proxy/error.h"

namespace ringside::campaign {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using support::Path;
using target::Blueprint;
using target::Input;

constexpr auto kTick = 100ms;
/// Of one core, for each job.
constexpr double kShareForTriage = 0.1;
/// afl-fuzz itself looks once a minute. A young campaign finds much, and looks
/// more often.
constexpr auto kLongestTimeBetweenExchanges = 30s;

/// The campaign's own copy of the target, which cannot change under it.
std::unique_ptr<Blueprint> open_copy(const Folder& folder,
                                     target::Options options) {
  options.target = folder.path();
  options.settings.clear();
  // The claim has found it to be the target that the user gave.
  options.vetted = true;
  return catalog::open(options);
}

/// Null unless there is a sanitized build besides the one being fuzzed.
std::unique_ptr<Blueprint> open_sanitized(const Blueprint& blueprint) {
  target::Options options = blueprint.options();
  if (blueprint.hosting().qemu.empty() ||
      std::exchange(options.build.sanitize, true) ||
      !exists(support::flavour_library(
          options.flavour(blueprint.hosting().qemu)))) {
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

std::string settle_model(worker::Worker& trial, const std::string& wanted,
                         bool may_be_older) {
  try {
    return trial.model(wanted);
  } catch (const proxy::UserError&) {
    if (!may_be_older || wanted.empty()) {
      throw;
    }
    return trial.model("");
  }
}

/// In a handler of support::Interrupted: passes it on if the user caused it.
void throw_unless_late() {
  if (support::interrupting_signal() != 0) {
    throw;
  }
}

/// The part of the corpus that this runner passes through the sanitized build.
std::vector<Path> own_part(std::vector<Path> corpus,
                           const std::optional<Task>& task) {
  std::erase_if(corpus, [&](const Path& file) {
    return task && support::hash(proxy::as_bytes(file.filename().native())) %
                           task->count !=
                       task->index;
  });
  return corpus;
}

}  // namespace

Campaign::Campaign(const Blueprint& given, Settings settings)
    : settings_(std::move(settings)),
      claim_(settings_.folder, settings_.task
                                   ? std::optional(settings_.task->index)
                                   : std::nullopt),
      scratch_(settings_.folder, claim_.runner()) {
  std::map<std::string, std::string> versions = {{"ringside", RINGSIDE_VERSION},
                                                 {"afl++", afl_version()}};
  check_room(settings_.folder);
  if (absolute(settings_.folder).native().find("@@") != std::string::npos) {
    throw proxy::UserError(settings_.folder, "",
                           "afl-fuzz cannot work in a path that has @@ in it");
  }
  support::ensure_flavour(given.flavour());
  timetable_.emplace(settings_.task ? std::nullopt : settings_.time);
  if (!settings_.task && Folder::holds_campaign(settings_.folder)) {
    remove_empty_entries(Folder::open(settings_.folder));
  }
  const bool resumed = Folder::holds_campaign(settings_.folder) &&
                       !Folder::open(settings_.folder).corpus().empty();
  const bool chosen = settings_.seeds.has_value();
  const std::vector<Input> seeds =
      chosen    ? *std::exchange(settings_.seeds, std::nullopt)
      : resumed ? std::vector<Input>()
                : given.start_inputs();
  // A target that cannot start should leave no folder behind.
  std::string model;
  try {
    worker::Worker trial(given);
    model = resumed ? trial.model(Folder::open(settings_.folder).model())
                    : settle_model(trial, model_of(seeds),
                                   settings_.seeds_may_be_older);
    if (const std::string qemu = trial.identity().qemu_version; !qemu.empty()) {
      versions["qemu"] = qemu;
    }
  } catch (const support::Interrupted&) {
    throw_unless_late();
    throw proxy::HarnessError(
        "nothing was fuzzed: the target took all of --time to start");
  }
  const Folder& folder = folder_.emplace(claim_.establish(given));
  if (model != folder.model()) {
    support::write_file(folder.model_file(), model);
    support::sync(folder.model_file());
  }
  blueprint_ = open_copy(folder, given.options());
  sanitized_ =
      settings_.sanitize_corpus ? open_sanitized(*blueprint_) : nullptr;
  triage_.emplace(*blueprint_, sanitized_.get(), folder.findings(), versions,
                  [](const Blueprint& blueprint) {
                    return std::make_unique<worker::Worker>(blueprint);
                  });
  triage_->use_other_builds(catalog::open);

  for (const Input& seed : seeds) {
    seeds_.push_back(blueprint_->adopt(seed, model).bytes);
  }
  if (!resumed) {
    plant(folder, *blueprint_, seeds_, chosen);
  }
  store_.emplace(folder, claim_.runner());
  for (const proxy::Bytes& seed : seeds_) {
    store_->add(seed);
  }
  if (!settings_.task) {
    clear_jobs(folder, *store_);
  }
  store_->adopt_suspects();
  try {
    if (!settings_.task) {
      triage_->retitle();
      recover_findings(model);
    }
  } catch (const support::Interrupted&) {
    throw_unless_late();
  }
  earlier_findings_ = triage_->ledger().all();
}

void Campaign::recover_findings(const std::string& model) {
  for (const Path& damaged : findings::load_all(folder_->findings()).damaged) {
    for (const Input& input : findings::inputs_of({damaged}, *blueprint_)) {
      if (triage_->check(blueprint_->adopt(input, model), 0)) {
        break;
      }
    }
    Path aside = folder_->path() / "damaged" / damaged.filename();
    create_directories(aside.parent_path());
    while (exists(aside)) {
      aside += "+";
    }
    rename(damaged, aside);
    support::note(fmt::format("its inputs were run again, and it is now {}",
                              aside.string()));
  }
}

void Campaign::replay_one(const proxy::Bytes& input, const std::string& model) {
  const std::string name = Store::name_of(input);
  if (replayed_.contains(name)) {
    return;
  }
  if (const auto title = triage_->check({input, model}, 0);
      title && !input.empty()) {
    failing_.insert(name);
    store_->add_failure(input,
                        triage_->ledger().find(*title)->execution.verdict);
  }
  replayed_.insert(name);
}

std::size_t Campaign::replay(bool whole_corpus) {
  const std::string model = folder_->model();
  try {
    for (const proxy::Bytes& seed : std::exchange(seeds_, {})) {
      replay_one(seed, model);
    }
    for (const Path& file :
         whole_corpus ? folder_->corpus() : std::vector<Path>()) {
      if (replayed_.contains(file.filename())) {
        continue;
      }
      if (const auto input = load_unless_damaged(*blueprint_, file)) {
        replay_one(input->bytes, model);
      }
    }
    // The pass beside the jobs gets only spare time, and may never get this
    // far.
    for (const Path& file :
         whole_corpus&& sanitized_ ? folder_->corpus() : std::vector<Path>()) {
      const auto input = load_unless_damaged(*blueprint_, file);
      if (input && !failing_.contains(file.filename())) {
        triage_->check_sanitized({input->bytes, model}, 0);
      }
    }
    if (!failing_.empty()) {
      // afl-fuzz needs one input that works.
      const proxy::Bytes empty =
          blueprint_->adopt({blueprint_->format().empty_input()}, model).bytes;
      if (failing_.size() == store_->size()) {
        store_->add(empty);
      }
      if (failing_.size() + 1 == store_->size() &&
          exists(folder_->corpus_folder() / Store::name_of(empty))) {
        replay_one(empty, model);
      }
    }
  } catch (const support::Interrupted&) {
    throw_unless_late();
  }
  return replayed_.size();
}

bool Campaign::has_found() {
  return settings_.until_finding &&
         count(triage_->ledger().all(), settings_.with_doubted) >
             (settings_.task
                  ? settings_.task->known_findings
                  : count(earlier_findings_, settings_.with_doubted));
}

void Campaign::hand_on(Fleet& fleet, Inspector& inspector) {
  const Store::News news = store_->take_news();
  inspector.add_suspects(news.suspects);
  if (sanitized_) {
    inspector.add_entries(news.own);
  }
  for (const Path& entry : news.foreign) {
    fleet.offer(entry);
  }
  for (const Path& entry :
       settings_.jobs > 1 ? news.own : std::vector<Path>()) {
    fleet.offer(entry);
  }
}

std::string Campaign::shortfall_of(const Status& status) const {
  if (settings_.executions == 1 || triage_->target_ended()) {
    return "";
  }
  if (status.fuzzed != 0) {
    // Counter 0 is a sink, which every run reaches.
    return status.edges > 1 ? ""
                            : "the target gave no coverage to guide the search";
  }
  const std::string cause =
      support::interrupting_signal() != 0 ? "it was interrupted first"
      : failing_.size() == store_->size() ? "every input of the corpus fails"
      : status.restarts != 0              ? status.last_restart
      : status.executions == 0 && !late_
          ? "the target took all of --time to start"
          : fmt::format(
                "all of --time went to loading the {} inputs of the corpus; "
                "give more, or thin them with 'ringside corpus --minimize'",
                store_->size());
  return "nothing was fuzzed: " + cause;
}

Status Campaign::fuzz(const std::function<void(const Status&)>& progress) {
  late_ = timetable_->is_up();
  Status status = late_ || failing_.size() == store_->size()
                      ? Status{.corpus = store_->size()}
                      : run_jobs(progress);
  status.findings = triage_->ledger().all();
  status.unconfirmed = folder_->waiting();
  status.shortfall = has_found() ? "" : shortfall_of(status);
  return status;
}

Status Campaign::run_jobs(const std::function<void(const Status&)>& progress) {
  StatusWriter status_writer(*folder_, claim_.runner(), settings_);
  const Settings rest = status_writer.rest_of(settings_);
  // The jobs start from the whole corpus, so none of that is news to them.
  const std::vector<Path> left_over = store_->take_news().suspects;
  if (settings_.task && settings_.task->index != 0) {
    triage_->leave_earlier_findings();
  }
  Timetable& timetable = *timetable_;
  settings_.task ? timetable.begin_task(rest.time) : timetable.begin_fuzzing();
  Clock::time_point start = Clock::now();
  const support::Suspension suspension;
  Inspector inspector(*folder_, *triage_,
                      std::min(kShareForTriage * settings_.jobs, 1.0));
  Fleet fleet(*folder_, *blueprint_, rest, failing_, *store_, scratch_);
  inspector.add_suspects(left_over);
  if (sanitized_) {
    inspector.add_entries(own_part(folder_->corpus(), settings_.task));
  }

  const auto observe = [&](Clock::time_point now) {
    Status status = fleet.observe();
    status.seconds = std::chrono::duration<double>(now - start).count();
    status.corpus = store_->size();
    status.triage_seconds = inspector.seconds();
    status.findings = triage_->ledger().all();
    return status;
  };
  Status shown;
  SanitizerTurns turns(settings_.jobs == 1);
  for (auto next_look = start + 1s, next_exchange = start;
       !support::interrupted() && !has_found() && !triage_->target_ended() &&
       !timetable.is_up() && fleet.tend();
       std::this_thread::sleep_for(kTick)) {
    if (suspension.is_wanted()) {
      // Jobs that were merely stopped would take the pause for a hang.
      fleet.stop();
      inspector.hold();
      const Clock::duration pause = timetable.sit_out(suspension);
      inspector.release(pause);
      start += pause;
    }
    if (settings_.until_finding || settings_.urgent ||
        timetable.is_nearly_up()) {
      inspector.hurry();
    }
    const Clock::time_point now = Clock::now();
    if (now >= next_exchange) {
      next_exchange =
          now + std::clamp<Clock::duration>((now - start) / 4, 1s,
                                            kLongestTimeBetweenExchanges);
      check_room(folder_->path());
      if (settings_.task) {
        store_->look_for_foreign_entries();
        triage_->ledger().refresh();
      }
    }
    hand_on(fleet, inspector);
    inspector.check();
    if (now >= next_look) {
      next_look = now + 1s - kTick / 2;
      shown = observe(now);
      status_writer.add(shown);
      progress(shown);
      if (sanitized_ && !timetable.is_nearly_up()) {
        fleet.use_sanitized(turns.wants_sanitizers(shown.seconds, shown.edges)
                                ? sanitized_.get()
                                : nullptr);
      }
    }
  }

  const Clock::time_point end = Clock::now();
  const double triage_seconds = inspector.seconds();
  const bool late = timetable.is_up();
  fleet.stop();
  status_writer.add(observe(end), true);
  if (!support::interrupted()) {
    store_->adopt_suspects();
  }
  hand_on(fleet, inspector);
  inspector.finish(late ? std::optional(timetable.grace()) : std::nullopt,
                   !has_found());
  Status status = observe(end);
  status.resident_bytes = shown.resident_bytes;
  status.triage_seconds = triage_seconds;
  return status;
}

}  // namespace ringside::campaign

#include "harness/campaign/campaign.h"

#include <algorithm>
#include <thread>

#include "harness/campaign/fleet.h"
#include "harness/campaign/inspector.h"
#include "harness/campaign/journal.h"
#include "harness/campaign/seeds.h"
#include "harness/catalog/open.h"
#include "harness/support/hash.h"
#include "harness/support/installation.h"
#include "harness/support/interrupt.h"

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
/// How long minimising may go on after a time limit: this, or a share of it.
constexpr auto kLeastGrace = 2s;
constexpr int kLimitOverGrace = 50;
/// afl-fuzz itself looks once a minute. A young campaign finds much, and looks
/// more often.
constexpr auto kLongestTimeBetweenExchanges = 30s;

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
  const bool resumed = Folder::holds_campaign(settings_.folder) &&
                       !Folder::open(settings_.folder).corpus().empty();
  const bool chosen = settings_.seeds.has_value();
  const std::vector<Input> seeds =
      chosen    ? *std::exchange(settings_.seeds, std::nullopt)
      : resumed ? std::vector<Input>()
                : given.start_inputs();
  // A target that cannot start should leave no folder behind.
  std::string model;
  {
    worker::Worker trial(given);
    model = resumed ? trial.model(Folder::open(settings_.folder).model())
                    : settle_model(trial, model_of(seeds),
                                   settings_.seeds_may_be_older);
    if (const std::string qemu = trial.qemu_version(); !qemu.empty()) {
      versions["qemu"] = qemu;
    }
  }
  const Folder& folder = folder_.emplace(claim_.establish(given));
  if (model != folder.model()) {
    support::write_file(folder.model_file(), model);
  }
  blueprint_ = open_copy(folder, given.options());
  sanitized_ =
      settings_.sanitize_corpus ? open_sanitized(*blueprint_) : nullptr;
  triage_.emplace(*blueprint_, sanitized_.get(), folder.findings(), versions);
  earlier_findings_ = triage_->ledger().all();

  const std::vector<proxy::Bytes> sound = sound_seeds(folder, seeds, *triage_);
  if (!resumed) {
    plant(folder, *blueprint_, sound, chosen);
  }
  store_.emplace(folder, claim_.runner());
  for (const proxy::Bytes& seed : sound) {
    store_->add(seed);
  }
  if (!settings_.task) {
    clear_jobs(folder, *store_);
  }
  store_->adopt_suspects();
}

bool Campaign::has_found() {
  return settings_.until_finding &&
         triage_->ledger().size() > (settings_.task
                                         ? settings_.task->known_findings
                                         : earlier_findings_.size());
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

Status Campaign::fuzz(const std::function<void(const Status&)>& progress) {
  Journal journal(*folder_, claim_.runner(), settings_);
  const Settings rest = journal.rest_of(settings_);
  // The jobs start from the whole corpus, so none of that is news to them.
  const std::vector<Path> left_over = store_->take_news().suspects;
  if (settings_.task && settings_.task->index != 0) {
    triage_->leave_earlier_findings();
  }
  const Clock::time_point start = Clock::now();
  Inspector inspector(*folder_, *triage_,
                      {std::min(kShareForTriage * settings_.jobs, 1.0),
                       settings_.until_finding});
  Fleet fleet(*folder_, *blueprint_, rest, *store_, scratch_);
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
  const auto time_is_up = [&] {
    return rest.time && Clock::now() - start >= *rest.time;
  };
  Status shown;
  for (auto next_look = start + 1s, next_exchange = start;
       !support::interrupted() && !has_found() && !triage_->target_ended() &&
       !time_is_up() && fleet.tend();
       std::this_thread::sleep_for(kTick)) {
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
      journal.add(shown);
      progress(shown);
    }
  }

  const Clock::time_point end = Clock::now();
  const double triage_seconds = inspector.seconds();
  const bool late = time_is_up();
  fleet.stop();
  journal.add(observe(end), true);
  if (!support::interrupted()) {
    store_->adopt_suspects();
  }
  hand_on(fleet, inspector);
  inspector.finish(late ? std::optional(std::max<Clock::duration>(
                              kLeastGrace, *settings_.time / kLimitOverGrace))
                        : std::nullopt,
                   !has_found());
  Status status = observe(end);
  status.resident_bytes = shown.resident_bytes;
  status.triage_seconds = triage_seconds;
  return status;
}

}  // namespace ringside::campaign

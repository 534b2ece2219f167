#include "harness/campaign/trial.h"

#include <set>

#include "harness/campaign/campaign.h"
#include "harness/support/interrupt.h"
#include "proxy/error.h"

namespace ringside::campaign {
namespace {

using findings::Finding;
using support::Path;

/// The title under which a known finding shows today, if it does.
std::optional<std::string> replay(const Finding& finding,
                                  const std::string& model,
                                  findings::Triage& triage) {
  const target::Blueprint& blueprint = triage.blueprint();
  const target::Input input =
      blueprint.adopt(blueprint.load_input(finding.minimal_input()), model);
  const auto title = triage.check(input, 0);
  return title ? title : triage.check_sanitized(input, 0);
}

}  // namespace

std::vector<Finding> findings_at(const Path& path) {
  if (std::error_code ignored; !is_directory(path, ignored)) {
    throw proxy::UserError(
        path, "", "expected a campaign, a finding or a folder of findings");
  }
  return findings::is_finding_folder(path) ? std::vector{findings::load(path)}
         : Folder::holds_campaign(path)
             ? findings::load_all(Folder::open(path).findings())
             : findings::load_all(path);
}

Trial run_trial(const target::Blueprint& blueprint, Settings settings,
                std::vector<Finding> known,
                const std::function<void(const Status&)>& progress) {
  const auto start = std::chrono::steady_clock::now();
  const bool resumed = Folder::holds_campaign(settings.folder);
  Trial trial{blueprint.name()};
  trial.replayed = settings.seeds ? settings.seeds->size() : 0;
  settings.seeds_may_be_older = true;
  Campaign campaign(blueprint, std::move(settings));
  findings::Triage& triage = campaign.triage();
  const std::string model = campaign.folder().model();

  known.insert(known.end(), campaign.earlier_findings().begin(),
               campaign.earlier_findings().end());
  std::set<std::string> titles;
  for (const Finding& finding : known) {
    const target::Execution& before = finding.execution;
    if (!titles.insert(before.title).second) {
      continue;
    }
    const auto title = replay(finding, model, triage);
    // A sanitizer has its own name for a fault.
    const bool same =
        title && (*title == before.title ||
                  triage.ledger().find(*title)->execution.from_sanitizer !=
                      before.from_sanitizer);
    if (same) {
      titles.insert(*title);
    }
    trial.known.push_back({before.title, same});
  }
  const std::vector<Path> corpus = campaign.folder().corpus();
  for (const Path& file : resumed ? corpus : std::vector<Path>()) {
    triage.check({triage.blueprint().load_input(file).bytes, model}, 0);
  }
  trial.replayed = std::max(trial.replayed, corpus.size());
  trial.replay_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
          .count();
  std::set<Path> replayed;
  for (const Finding& finding : triage.ledger().all()) {
    replayed.insert(finding.folder);
  }

  trial.status = campaign.fuzz(progress);
  if (support::interrupted()) {
    throw support::Interrupted();
  }
  for (const Finding& finding : trial.status.findings) {
    if (!titles.contains(finding.execution.title)) {
      (replayed.contains(finding.folder) ? trial.from_replay
                                         : trial.from_fuzzing)
          .push_back(finding);
    }
  }
  if (triage.target_ended() && trial.from_replay.empty() &&
      trial.from_fuzzing.empty()) {
    throw proxy::HarnessError(
        "a known finding has ended the backend, so it could not be fuzzed; "
        "give --spawn");
  }
  return trial;
}

}  // namespace ringside::campaign

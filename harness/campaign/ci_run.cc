#include "harness/campaign/ci_run.h"

#include <algorithm>
#include <map>
#include <set>

#include "harness/campaign/baseline.h"
#include "harness/campaign/campaign.h"
#include "harness/catalog/links.h"
#include "harness/support/interrupt.h"
#include "proxy/error.h"

namespace ringside::campaign {
namespace {

using findings::Finding;
using support::Path;
using Fate = findings::Triage::Fate;

/// What earlier runs and the user have handed to this one.
struct Inheritance {
  std::vector<Finding> findings;
  std::set<std::string> fixed;
};

bool lies_in(const Path& path, const Path& folder) {
  return *weakly_canonical(absolute(path))
              .lexically_relative(weakly_canonical(absolute(folder)))
              .begin() != "..";
}

/// What lies in the run's own folder is known only if its Baseline says so.
Inheritance inherit(const std::vector<Path>& places, const Path& own) {
  Inheritance all;
  for (const Path& place : places) {
    if (std::error_code ignored; !is_directory(place, ignored)) {
      throw proxy::UserError(
          place, "", "expected a campaign, a finding or a folder of findings");
    }
    if (lies_in(place, own)) {
      continue;
    }
    catalog::refuse_links(place);
    std::vector<Finding> more;
    if (findings::is_finding_folder(place)) {
      more = {findings::load(place)};
    } else if (Folder::holds_campaign(place)) {
      const Folder folder = Folder::open(place);
      more = findings::load_all(folder.findings()).findings;
      all.fixed.merge(Baseline::read(folder).value_or(Baseline()).fixed);
    } else {
      std::ranges::for_each(support::folders_in(place), catalog::refuse_links);
      more = findings::load_all(place).findings;
    }
    std::ranges::move(more, std::back_inserter(all.findings));
  }
  return all;
}

/// Decides what is new, and keeps the folder's Baseline.
class Judge {
 public:
  Judge(Campaign& campaign, Inheritance given, bool with_doubted)
      : campaign_(campaign),
        with_doubted_(with_doubted),
        old_(std::move(given.findings)) {
    // What was doubted has not been accepted, and is new if it proves real.
    std::erase_if(old_, [&](const Finding& old) { return !counts(old); });
    const auto stored = Baseline::read(campaign.folder());
    baseline_ = stored.value_or(Baseline());
    baseline_.fixed.merge(given.fixed);
    for (const Finding& finding : old_) {
      baseline_.known.insert(finding.execution.title);
    }
    for (const Finding& finding : campaign.earlier_findings()) {
      earlier_hits_[finding.execution.title] = finding.hits;
      if (!counts(finding)) {
        continue;
      }
      if (!stored) {
        baseline_.known.insert(finding.execution.title);
      }
      old_.push_back(finding);
    }
    // Before this run has found anything, in case it is killed.
    baseline_.save(campaign.folder());
  }

  /// Runs the inputs of the findings that there were before, while time lasts.
  void revisit() {
    const std::string model = campaign_.folder().model();
    for (const Finding& finding : old_) {
      const std::string& title = finding.execution.title;
      if (fates_.contains(title)) {
        continue;
      }
      Fate fate;
      try {
        fate = campaign_.triage().revisit(finding, model);
      } catch (const support::Interrupted&) {
        if (support::interrupting_signal() != 0) {
          throw;
        }
      }
      // That its input passes was so when it was found, too.
      if (!finding.reproduced && fate.state != Fate::kStillFails) {
        fate = {Fate::kStillFails, title};
      }
      if (fate.state == Fate::kStillFails && is_accepted(title)) {
        baseline_.known.insert(fate.title);
      }
      fates_[title] = fate.state;
    }
  }

  /// `replayed` are the findings that there were before the search.
  void judge(CiRun& ci, const std::set<Path>& replayed) {
    for (const auto& [title, state] : fates_) {
      if (state == Fate::kFixed) {
        baseline_.fixed.insert(title);
        baseline_.returned.erase(title);
      }
    }
    std::set<std::string> news;
    for (const Finding& finding : ci.status.findings) {
      const std::string& title = finding.execution.title;
      if (!counts(finding)) {
        ci.doubted.push_back(finding);
      } else if (!is_accepted(title) && fails_now(finding)) {
        news.insert(title);
        (replayed.contains(finding.folder) ? ci.from_replay : ci.from_fuzzing)
            .push_back(finding);
      }
    }
    for (const auto& [title, state] : fates_) {
      if (!news.contains(title)) {
        ci.known.push_back(
            {title, state == Fate::kInconclusive && has_failed_again(title)
                        ? Fate::kStillFails
                        : state});
      }
    }
    for (const std::string& title : news) {
      if (baseline_.fixed.erase(title) != 0) {
        baseline_.returned.insert(title);
      }
    }
    baseline_.save(campaign_.folder());
  }

 private:
  [[nodiscard]] bool counts(const Finding& finding) const {
    return with_doubted_ || !finding.is_doubted();
  }

  [[nodiscard]] bool is_accepted(const std::string& title) const {
    return baseline_.known.contains(title) &&
           !baseline_.fixed.contains(title) &&
           !baseline_.returned.contains(title);
  }

  /// Whether any input has failed under this title in this run.
  [[nodiscard]] bool has_failed_again(const std::string& title) const {
    const auto now = campaign_.triage().ledger().find(title);
    const auto before = earlier_hits_.find(title);
    return now && (before == earlier_hits_.end() || now->hits > before->second);
  }

  [[nodiscard]] bool fails_now(const Finding& finding) const {
    return !finding.reproduced || has_failed_again(finding.execution.title);
  }

  Campaign& campaign_;
  bool with_doubted_;
  std::vector<Finding> old_;
  Baseline baseline_;
  std::map<std::string, std::uint64_t> earlier_hits_;
  std::map<std::string, Fate::State> fates_;
};

}  // namespace

bool CiRun::passed() const {
  return from_replay.empty() && from_fuzzing.empty() &&
         status.unconfirmed == 0 &&
         std::ranges::count(known, Fate::kInconclusive, &Known::state) == 0;
}

void count_shared_findings_once(std::span<CiRun> runs) {
  std::set<std::string> seen;
  for (const CiRun& ci : runs) {
    for (const auto& [title, state] : ci.known) {
      if (state == Fate::kStillFails) {
        seen.insert(title);
      }
    }
  }
  for (CiRun& ci : runs) {
    for (auto* found : {&ci.from_replay, &ci.from_fuzzing}) {
      std::erase_if(*found, [&](const Finding& finding) {
        return !seen.insert(finding.execution.title).second;
      });
    }
  }
}

CiRun run_ci(const target::Blueprint& blueprint, Settings settings,
             const std::vector<Path>& known,
             const std::function<void(const Status&)>& progress) {
  const auto start = std::chrono::steady_clock::now();
  Inheritance given = inherit(known, settings.folder);
  settings.seeds_may_be_older = true;
  settings.urgent = true;
  const bool with_doubted = settings.with_doubted;
  Campaign campaign(blueprint, std::move(settings));
  Judge judge(campaign, std::move(given), with_doubted);
  judge.revisit();

  CiRun ci{blueprint.name(), campaign.folder().path()};
  ci.replayed = campaign.replay(true);
  ci.replay_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
          .count();
  std::set<Path> replayed;
  for (const Finding& finding : campaign.triage().ledger().all()) {
    replayed.insert(finding.folder);
  }

  ci.status = campaign.fuzz(progress);
  if (support::interrupting_signal() != 0) {
    throw support::Interrupted();
  }
  judge.judge(ci, replayed);
  if (ci.from_replay.empty() && ci.from_fuzzing.empty()) {
    if (campaign.triage().target_ended()) {
      throw proxy::HarnessError(
          "a known finding has ended the backend, so it could not be fuzzed; "
          "give --spawn");
    }
    if (!ci.status.shortfall.empty()) {
      throw proxy::HarnessError(ci.status.shortfall);
    }
  }
  return ci;
}

}  // namespace ringside::campaign

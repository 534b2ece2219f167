#pragma once

#include <functional>
#include <optional>

#include "harness/campaign/claim.h"
#include "harness/campaign/scratch.h"
#include "harness/campaign/settings.h"
#include "harness/campaign/status.h"
#include "harness/campaign/store.h"
#include "harness/findings/triage.h"

namespace ringside::campaign {

class Fleet;
class Inspector;

/// A campaign that this process has claimed, and that is ready to be fuzzed.
class Campaign {
 public:
  /// Makes it or takes it up, adds the seeds, and keeps what a run that was
  /// killed had found.
  Campaign(const target::Blueprint& given, Settings settings);

  /// Returns when its limits or an interrupt end it. `progress` is called each
  /// second.
  Status fuzz(const std::function<void(const Status&)>& progress);

  [[nodiscard]] const Folder& folder() const { return *folder_; }
  findings::Triage& triage() { return *triage_; }
  /// Those that the folder had before this run.
  [[nodiscard]] const std::vector<findings::Finding>& earlier_findings() const {
    return earlier_findings_;
  }

 private:
  bool has_found();
  /// Tells the jobs and the inspector of what is new in the store.
  void hand_on(Fleet& fleet, Inspector& inspector);

  Settings settings_;
  Claim claim_;
  Scratch scratch_;
  std::optional<Folder> folder_;
  std::unique_ptr<target::Blueprint> blueprint_;
  std::unique_ptr<target::Blueprint> sanitized_;
  std::optional<findings::Triage> triage_;
  std::vector<findings::Finding> earlier_findings_;
  std::optional<Store> store_;
};

}  // namespace ringside::campaign

#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "harness/findings/finding.h"

namespace ringside::findings {

/// A campaign's findings, one for each title, however many threads, processes
/// and machines add to them.
class Ledger {
 public:
  explicit Ledger(support::Path folder);

  [[nodiscard]] const support::Path& folder() const { return folder_; }

  /// Reads those that others have added.
  void refresh();
  [[nodiscard]] std::vector<Finding> all() const;
  [[nodiscard]] std::optional<Finding> find(const std::string& title) const;
  [[nodiscard]] std::optional<Finding> find_if(
      const std::function<bool(const target::Execution&)>& is_wanted) const;

  /// Counts a hit if a finding has this title.
  std::optional<Finding> count_hit(const std::string& title);
  /// Counts a hit instead, and gives false, if another has just added it.
  bool add(Finding finding, const target::Blueprint& blueprint,
           const target::Input& input);
  /// Stores a smaller input, and what `finding` now says of it.
  void improve(Finding finding, const target::Blueprint& blueprint,
               const target::Input& minimal);

 private:
  /// The caller has the lock.
  std::optional<Finding> count_locked(const std::string& title);
  /// With the hits that others have counted.
  static Finding as_stored(const Finding& finding);
  void remember(const Finding& finding);

  support::Path folder_;
  support::Path lock_;
  mutable std::mutex mutex_;
  std::vector<Finding> findings_;
};

}  // namespace ringside::findings

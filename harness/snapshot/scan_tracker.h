#pragma once

#include "harness/snapshot/tracker.h"
#include "harness/support/fd.h"

namespace ringside::snapshot {

/// Lets the kernel resolve write faults by itself, and asks it afterwards which
/// pages lost their protection. It asks only if the fault count has moved.
class ScanTracker final : public Tracker {
 public:
  ScanTracker(std::vector<Area> areas, const std::vector<PageRun>& touched);

  void collect(Listener& listener) override;
  void watch(PageRun pages) override;
  void unwatch(PageRun /*pages*/) override {}
  [[nodiscard]] std::uint32_t fault_cost(PageRun /*pages*/) const override {
    return 200;
  }

 private:
  /// Returns how many pages were news to the listener.
  std::size_t scan(const Area& area, Listener& listener);

  std::vector<Area> areas_;
  support::Fd userfault_;
  support::Fd pagemap_;
  std::size_t faults_seen_ = 0;
};

}  // namespace ringside::snapshot

#pragma once

#include <atomic>
#include <csignal>

#include "harness/snapshot/tracker.h"
#include "harness/support/mapping.h"

namespace ringside::snapshot {

/// Watches a page by making it read-only. A run that writes no watched page
/// makes no system call. A system call cannot write to a watched page.
///
/// Faults that are not its own go to the SIGSEGV handler that was there before.
class MprotectTracker final : public Tracker {
 public:
  explicit MprotectTracker(std::vector<Area> areas);
  ~MprotectTracker() override;

  void collect(Listener& listener) override;
  void watch(PageRun pages) override;
  void unwatch(PageRun pages) override;
  [[nodiscard]] std::uint32_t fault_cost(PageRun pages) const override;

 private:
  static void on_fault(int signal, siginfo_t* info, void* context);
  bool open_page(std::uint8_t* address);
  void note(PageRun pages);

  std::vector<Area> areas_;
  struct sigaction previous_{};
  /// Room for a run a page, since the handler cannot allocate.
  support::Mapping log_;
  std::atomic<std::size_t> logged_ = 0;
};

}  // namespace ringside::snapshot

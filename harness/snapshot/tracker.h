#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace ringside::snapshot {

inline constexpr std::size_t kPageSize = 4096;

/// Memory that a snapshot covers.
struct Area {
  std::uint8_t* start = nullptr;
  std::size_t size = 0;
  /// A page that was never touched reads as zero, and needs no saving.
  bool anonymous = false;
  /// If not 0, the page at each multiple of this is a guard and stays shut.
  std::size_t guard_stride = 0;

  [[nodiscard]] bool contains(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) -
               reinterpret_cast<std::uintptr_t>(start) <
           size;
  }
};

/// Whole pages.
using PageRun = std::span<std::uint8_t>;

/// Notices the first write to each page that it watches. After that the page
/// costs nothing to write, until it is watched again. At first every page of
/// its areas is watched. A process has at most one tracker.
class Tracker {
 public:
  virtual ~Tracker() = default;

  /// Hears of a run of written pages, and returns how many were news to it.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual std::size_t written(PageRun pages) = 0;
  };

  /// Reports at least each watched page written since the last call.
  virtual void collect(Listener& listener) = 0;
  virtual void watch(PageRun pages) = 0;
  virtual void unwatch(PageRun pages) = 0;

  /// What each page of a newly written run costs, in copies of a page.
  [[nodiscard]] virtual std::uint32_t fault_cost(PageRun pages) const = 0;
};

enum class Tracking {
  kMprotect,     ///< Read-only pages and SIGSEGV. Any kernel.
  kPagemapScan,  ///< userfaultfd's write protection and PAGEMAP_SCAN.
                 ///< Linux 6.7.
};

inline constexpr Tracking kTrackings[] = {Tracking::kMprotect,
                                          Tracking::kPagemapScan};

std::string_view name_of(Tracking tracking);

/// Whether the method notices writes on this machine, by trying it.
bool works(Tracking tracking);

/// The one that RINGSIDE_TRACKING names, or else the fastest that works. Throws
/// if the named one is unknown or does not work.
Tracking choose_tracking();

/// `touched` is every page of the areas that has ever been touched. Throws
/// HarnessError where the kernel lacks the method.
std::unique_ptr<Tracker> make_tracker(Tracking tracking,
                                      const std::vector<Area>& areas,
                                      const std::vector<PageRun>& touched);

}  // namespace ringside::snapshot

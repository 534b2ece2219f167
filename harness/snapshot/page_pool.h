#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "harness/snapshot/tracker.h"
#include "harness/support/mapping.h"

namespace ringside::snapshot {

using PageContents = std::array<std::uint8_t, kPageSize>;

/// Room for saved pages. It comes from the kernel in huge pages, which spares
/// a restore misses in the TLB, and goes back only with the pool.
class PagePool {
 public:
  /// All zeros.
  PageContents* take();
  /// It must be all zeros again.
  void give_back(PageContents* page) { returned_.push_back(page); }

 private:
  void grow();

  std::vector<support::Mapping> blocks_;
  std::span<PageContents> spare_;
  std::vector<PageContents*> returned_;
};

}  // namespace ringside::snapshot

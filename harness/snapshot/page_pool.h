#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "harness/snapshot/tracker.h"
#include "harness/support/mapping.h"

namespace ringside::snapshot {

using PageContents = std::array<std::uint8_t, kPageSize>;

/// Room for the pages of checkpoints. A fault for each fresh page would cost
/// several times its copy, so the room comes from the kernel in huge pages, or
/// failing that in bulk. It goes back only with the pool.
class PagePool {
 public:
  /// Uninitialised.
  PageContents* take();
  void give_back(PageContents* page) { spare_.push_back(page); }

 private:
  void grow();

  std::vector<support::Mapping> blocks_;
  std::vector<PageContents*> spare_;
};

}  // namespace ringside::snapshot

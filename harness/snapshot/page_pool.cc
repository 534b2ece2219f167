#include "harness/snapshot/page_pool.h"

#include <sys/mman.h>

namespace ringside::snapshot {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

}  // namespace

PageContents* PagePool::take() {
  if (!returned_.empty()) {
    PageContents* page = returned_.back();
    returned_.pop_back();
    return page;
  }
  if (spare_.empty()) {
    grow();
  }
  PageContents* page = spare_.data();
  spare_ = spare_.subspan(1);
  return page;
}

void PagePool::grow() {
  // Twice the size, so that an aligned part lies within. The rest is free.
  const auto bytes =
      blocks_.emplace_back(support::Mapping::anonymous(2 * kHugePage)).bytes();
  std::uint8_t* start =
      bytes.data() +
      -reinterpret_cast<std::uintptr_t>(bytes.data()) % kHugePage;
  madvise(start, kHugePage, MADV_HUGEPAGE);
  spare_ = {reinterpret_cast<PageContents*>(start), kHugePage / kPageSize};
}

}  // namespace ringside::snapshot

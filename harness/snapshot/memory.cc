#include "harness/snapshot/memory.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "harness/support/fd.h"
#include "proxy/error.h"

namespace ringside::snapshot {
namespace {

constexpr std::uint32_t kShortestLease = 8;
constexpr std::uint32_t kLongestLease = 4096;

alignas(64) constexpr std::uint8_t kZeros[kPageSize] = {};

bool is_whole_pages(const Area& area) {
  return (reinterpret_cast<std::uintptr_t>(area.start) | area.size) %
             kPageSize ==
         0;
}

/// Adds the pages of an anonymous area that are in memory or in swap.
void find_touched(const Area& area, std::vector<PageRun>& runs) {
  constexpr std::uint64_t kPresentOrSwapped = std::uint64_t{3} << 62;
  const support::Fd pagemap(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
  std::vector<std::uint64_t> entries(8192);
  for (std::size_t done = 0; done < area.size;) {
    const std::size_t count =
        std::min(entries.size(), (area.size - done) / kPageSize);
    const auto first =
        reinterpret_cast<std::uintptr_t>(area.start + done) / kPageSize;
    const auto size = static_cast<ssize_t>(count * sizeof entries[0]);
    if (pread(pagemap.get(), entries.data(), size,
              static_cast<off_t>(first * sizeof entries[0])) != size) {
      throw proxy::HarnessError::from_errno("reading /proc/self/pagemap");
    }
    for (std::size_t i = 0; i < count; ++i, done += kPageSize) {
      if ((entries[i] & kPresentOrSwapped) == 0) {
        continue;
      }
      if (done != 0 && !runs.empty() &&
          std::to_address(runs.back().end()) == area.start + done) {
        runs.back() = {runs.back().data(), runs.back().size() + kPageSize};
      } else {
        runs.emplace_back(area.start + done, kPageSize);
      }
    }
  }
}

/// Not memcpy, which AddressSanitizer intercepts: these pages include redzones,
/// and its own shadow.
void copy_bytes(void* to, const void* from, std::size_t size) {
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

struct PageCopy {
  std::uint8_t* to;
  const std::uint8_t* from;
};

/// After a long run the pages have left the caches, and the processor does not
/// fetch ahead across pages. So this fetches those of the `next` copy.
[[gnu::target("avx2"), clang::no_builtin]] void copy_vectors(PageCopy copy,
                                                             PageCopy next) {
  using Line [[gnu::vector_size(64), gnu::may_alias]] = std::uint8_t;
  for (std::size_t i = 0; i < kPageSize; i += sizeof(Line)) {
    __builtin_prefetch(next.from + i);
    __builtin_prefetch(next.to + i);
    *reinterpret_cast<Line*>(copy.to + i) =
        *reinterpret_cast<const Line*>(copy.from + i);
  }
}

void copy_page(PageCopy copy, PageCopy next) {
  if (__builtin_cpu_supports("avx2")) {
    copy_vectors(copy, next);
  } else {
    copy_bytes(copy.to, copy.from, kPageSize);
  }
}

[[gnu::target_clones("avx2", "default")]] bool same_page(
    const std::uint8_t* a, const std::uint8_t* b) {
  std::uint64_t difference = 0;
  for (std::size_t i = 0; i < kPageSize; i += sizeof difference) {
    std::uint64_t x = 0;
    std::uint64_t y = 0;
    std::memcpy(&x, a + i, sizeof x);
    std::memcpy(&y, b + i, sizeof y);
    difference |= x ^ y;
  }
  return difference == 0;
}

const std::uint8_t* bytes_of(const std::array<std::uint8_t, kPageSize>* saved) {
  return saved != nullptr ? saved->data() : kZeros;
}

}  // namespace

Memory::Node::~Node() {
  if (store) {
    store->bytes -= size();
    for (const Change& change : changes) {
      store->pages.give_back(change.after);
    }
  }
}

Memory::Memory(const std::vector<Area>& areas, Tracking tracking) {
  std::vector<PageRun> touched;
  for (const Area& area : areas) {
    if (!is_whole_pages(area)) {
      loose_.push_back(area);
      continue;
    }
    paged_.push_back(area);
    tables_.push_back(
        support::Mapping::anonymous(area.size / kPageSize * sizeof(Page)));
    if (area.anonymous) {
      find_touched(area, touched);
    } else {
      touched.emplace_back(area.start, area.size);
    }
  }
  auto root = std::make_shared<Node>();
  for (const PageRun run : touched) {
    for (std::size_t offset = 0; offset < run.size(); offset += kPageSize) {
      save_if_changed(&run[offset], *root);
    }
  }
  finish(std::move(root));
  tracker_ = make_tracker(tracking, paged_, touched);
}

Memory::Page& Memory::page_at(const std::uint8_t* address) {
  std::size_t i = 0;
  while (!paged_[i].contains(address)) {
    ++i;
  }
  return tables_[i].as<Page>()[(address - paged_[i].start) / kPageSize];
}

std::size_t Memory::written(PageRun pages) {
  const std::size_t before = hot_.size();
  for (std::size_t offset = 0; offset < pages.size(); offset += kPageSize) {
    Page& page = page_at(&pages[offset]);
    if (page.hot) {
      continue;
    }
    // Staying hot would have been cheaper than this fault if it came soon.
    const bool soon = rounds_ - page.due < tracker_->fault_cost();
    page.lease = std::clamp<std::uint32_t>(
        soon ? page.lease * 4 : page.lease / 4, kShortestLease, kLongestLease);
    page.due = rounds_ + page.lease;
    page.hot = true;
    hot_.push_back({&pages[offset], &page});
  }
  return hot_.size() - before;
}

void Memory::save_if_changed(std::uint8_t* address, Node& node) {
  Page& page = page_at(address);
  if (!same_page(address, bytes_of(page.saved))) {
    Contents* copy = store_->pages.take();
    copy_page({copy->data(), address}, {copy->data(), address});
    node.changes.push_back({address, std::exchange(page.saved, copy), copy});
  }
}

Memory::Checkpoint Memory::finish(std::shared_ptr<Node> node) {
  for (const Area& area : loose_) {
    node->loose_bytes.insert(node->loose_bytes.end(), area.start,
                             area.start + area.size);
  }
  node->store = store_;
  store_->bytes += node->size();
  node->depth = base_ ? base_->depth + 1 : 0;
  node->parent = std::move(base_);
  return base_ = std::move(node);
}

Memory::Checkpoint Memory::checkpoint() {
  tracker_->collect(*this);
  auto node = std::make_shared<Node>();
  for (const HotPage& hot : hot_) {
    save_if_changed(hot.address, *node);
  }
  end_round();
  return finish(std::move(node));
}

void Memory::set_saved(std::uint8_t* address, const Contents* contents) {
  page_at(address).saved = contents;
  if (written({address, kPageSize}) != 0) {
    tracker_->unwatch({address, kPageSize});
  }
}

void Memory::move_base(const Checkpoint& to) {
  const Node* up = base_.get();
  const Node* down = to.get();
  std::vector<const Node*> descent;
  while (up != down) {
    if (up->depth >= down->depth) {
      for (const Change& change : up->changes) {
        set_saved(change.address, change.before);
      }
      up = up->parent.get();
    } else {
      descent.push_back(down);
      down = down->parent.get();
    }
  }
  for (; !descent.empty(); descent.pop_back()) {
    for (const Change& change : descent.back()->changes) {
      set_saved(change.address, change.after);
    }
  }
  base_ = to;
}

void Memory::restore(const Checkpoint& checkpoint) {
  tracker_->collect(*this);
  if (checkpoint != base_) {
    move_base(checkpoint);
  }
  const auto copy_of = [&](std::size_t index) {
    const HotPage& hot = hot_[std::min(index, hot_.size() - 1)];
    return PageCopy{hot.address, bytes_of(hot.page->saved)};
  };
  for (std::size_t i = 0; i < hot_.size(); ++i) {
    copy_page(copy_of(i), copy_of(i + 1));
  }
  end_round();
  const std::uint8_t* bytes = base_->loose_bytes.data();
  for (const Area& area : loose_) {
    copy_bytes(area.start, bytes, area.size);
    bytes += area.size;
  }
}

void Memory::end_round() {
  ++rounds_;
  std::erase_if(hot_, [this](const HotPage& hot) {
    hot.page->hot = hot.page->due != rounds_;
    if (!hot.page->hot) {
      expired_.push_back(hot.address);
    }
    return !hot.page->hot;
  });
  std::sort(expired_.begin(), expired_.end());
  for (std::size_t first = 0, end = 1; first < expired_.size(); first = end++) {
    while (end < expired_.size() &&
           expired_[end] == expired_[end - 1] + kPageSize) {
      ++end;
    }
    tracker_->watch({expired_[first], (end - first) * kPageSize});
  }
  expired_.clear();
}

}  // namespace ringside::snapshot

#include "harness/snapshot/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "harness/support/fd.h"
#include "proxy/error.h"

namespace ringside::snapshot {
namespace {

constexpr std::uint32_t kShortestLease = 8;
constexpr std::uint32_t kLongestLease = 4096;
/// 16 MiB. Few runs ever come back to a page after so many others.
constexpr std::size_t kMostCooled = 4096;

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

SavedPage saved_of(const auto& page) {
  return {page.saved != nullptr ? page.saved->data() : kZeros, page.filled};
}

/// Calls `visit` with each run of neighbours, and empties `pages`.
void drain_runs(std::vector<std::uint8_t*>& pages, auto visit) {
  std::sort(pages.begin(), pages.end());
  for (std::size_t first = 0, end = 1; first < pages.size(); first = end++) {
    while (end < pages.size() && pages[end] == pages[end - 1] + kPageSize) {
      ++end;
    }
    visit(PageRun{pages[first], (end - first) * kPageSize});
  }
  pages.clear();
}

}  // namespace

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
  for (const PageRun run : touched) {
    for (std::size_t offset = 0; offset < run.size(); offset += kPageSize) {
      if (const Lines lines = changed_lines(&run[offset], kZeros)) {
        copy_bytes(saved_copy(page_at(&run[offset]), lines), &run[offset],
                   kPageSize);
      }
    }
  }
  finish(std::make_shared<Node>());
  tracker_ = make_tracker(tracking, paged_, touched);
}

std::size_t Memory::area_of(const std::uint8_t* address) const {
  std::size_t i = 0;
  while (!paged_[i].contains(address)) {
    ++i;
  }
  return i;
}

Memory::Page& Memory::page_at(const std::uint8_t* address) {
  const std::size_t i = area_of(address);
  return tables_[i].as<Page>()[(address - paged_[i].start) / kPageSize];
}

PageContents* Memory::saved_copy(Page& page, Lines lines) {
  hot_is_stale_ |= (lines & ~page.filled) != 0;
  page.filled |= lines;
  return page.saved != nullptr ? page.saved : page.saved = pool_.take();
}

std::size_t Memory::written(PageRun pages) {
  const std::size_t before = hot_.size();
  const std::uint32_t cost = tracker_->fault_cost(pages);
  // A buffer of megabytes is cheap to open again, so it need not stay hot for
  // the few inputs that fill it.
  const std::uint32_t shortest = std::clamp(cost / 8, 1U, kShortestLease);
  const std::uint32_t longest = std::min(cost * cost * 2 / 3, kLongestLease);
  for (std::size_t offset = 0; offset < pages.size(); offset += kPageSize) {
    Page& page = page_at(&pages[offset]);
    if (page.hot) {
      continue;
    }
    // Staying hot would have been cheaper than this fault if it came soon.
    const bool soon = rounds_ - page.due < cost;
    page.lease = std::clamp<std::uint32_t>(
        soon ? page.lease * 4 : page.lease / 4, shortest, longest);
    page.due = rounds_ + page.lease;
    page.hot = true;
    hot_.push_back({&pages[offset], &page, saved_of(page), page.due});
  }
  return hot_.size() - before;
}

void Memory::save_if_changed(std::uint8_t* address, Node& node) {
  Page& page = page_at(address);
  const Lines lines = changed_lines(address, saved_of(page).bytes);
  if (lines == 0) {
    return;
  }
  node.changes.push_back({address, lines});
  auto* const saved = reinterpret_cast<Word*>(saved_copy(page, lines));
  for_each_word(lines, [&](std::size_t word) {
    const Word now = reinterpret_cast<const Word*>(address)[word];
    node.differences.push_back(std::exchange(saved[word], now) ^ now);
  });
}

Memory::Checkpoint Memory::finish(std::shared_ptr<Node> node) {
  for (const Area& area : loose_) {
    node->loose_bytes.insert(node->loose_bytes.end(), area.start,
                             area.start + area.size);
  }
  node->differences.shrink_to_fit();
  node->total = saved_bytes_;
  *saved_bytes_ += node->size();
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
  note_saved_copies();
  end_round();
  return finish(std::move(node));
}

/// Changes the saved pages from a node's to its parent's, or the other way.
void Memory::cross(const Node& node) {
  const std::uint64_t* difference = node.differences.data();
  for (const auto& [address, lines] : node.changes) {
    auto* const saved =
        reinterpret_cast<Word*>(saved_copy(page_at(address), lines));
    for_each_word(lines,
                  [&](std::size_t word) { saved[word] ^= *difference++; });
    if (written({address, kPageSize}) != 0) {
      tracker_->unwatch({address, kPageSize});
    }
  }
}

void Memory::move_base(const Checkpoint& to) {
  for (const Node *from = base_.get(), *goal = to.get(); from != goal;) {
    const Node*& deeper = from->depth >= goal->depth ? from : goal;
    cross(*deeper);
    deeper = deeper->parent.get();
  }
  base_ = to;
  note_saved_copies();
}

void Memory::note_saved_copies() {
  if (std::exchange(hot_is_stale_, false)) {
    for (HotPage& hot : hot_) {
      hot.saved = saved_of(*hot.page);
    }
  }
}

void Memory::restore(const Checkpoint& checkpoint) {
  tracker_->collect(*this);
  if (checkpoint != base_) {
    move_base(checkpoint);
  }
  // Back and forth, since a cache holds only the pages that came last.
  const auto in_turn = [&](std::size_t index) -> const HotPage& {
    index = std::min(index, hot_.size() - 1);
    return hot_[rounds_ % 2 == 0 ? index : hot_.size() - 1 - index];
  };
  for (std::size_t i = 0; i < hot_.size(); ++i) {
    put_back(in_turn(i).address, in_turn(i).saved, in_turn(i + 1).address);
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
    if (hot.due != rounds_) {
      return false;
    }
    hot.page->hot = false;
    expired_.push_back(hot.address);
    if (!std::exchange(hot.page->cooled, true)) {
      cooled_.push_back(hot.address);
    }
    return true;
  });
  drain_runs(expired_, [this](PageRun run) { tracker_->watch(run); });
  if (cooled_.size() > kMostCooled) {
    release_blank_pages();
  }
}

void Memory::release_blank_pages() {
  std::erase_if(cooled_, [this](const std::uint8_t* address) {
    Page& page = page_at(address);
    page.cooled = false;
    if (page.hot || (page.saved != nullptr &&
                     changed_lines(page.saved->data(), kZeros) != 0)) {
      return true;
    }
    if (page.saved != nullptr) {
      pool_.give_back(std::exchange(page.saved, nullptr));
      page.filled = 0;
    }
    return !paged_[area_of(address)].anonymous;
  });
  drain_runs(cooled_, [](PageRun run) {
    madvise(run.data(), run.size(), MADV_DONTNEED);
  });
}

}  // namespace ringside::snapshot

#include "harness/hosted/runtime/pages.h"

#include <sys/mman.h>

#include "harness/hosted/runtime/lines.h"
#include "harness/hosted/runtime/regions.h"

namespace ringside::hosted::runtime {
namespace {

// A fault and two changes of protection cost as much as comparing a page some
// sixty times. So one that comes back sooner than that is kept for longer, and
// any other for less long. Longer leases made SPDK slower.
constexpr std::uint32_t kSoon = 64;
constexpr std::uint32_t kFirstLease = 4;
constexpr unsigned kMostQuadruplings = 3;
/// An input that heats more pages than this is doing something rare.
constexpr unsigned kMostNewPagesKept = 64;
constexpr std::size_t kMostPages = 1 << 23;
/// For all checkpoints together: 256 MiB.
constexpr std::size_t kMostSavedPages = 1 << 16;

struct Hot {
  Address address;
  /// At the snapshot, and at the checkpoint that was restored last.
  const Page* original;
  const Page* wanted;
  /// One more than its index in `saved`, if that has these two. Otherwise 0.
  std::uint32_t saved;
  std::uint32_t unchanged_for;
  std::uint32_t lease;
  /// Of `wanted`, once a restore has looked.
  Lines filled;
  bool knows_filled;
};

/// One for each page of the address space.
struct Mark {
  /// One more than its index among the hot ones, or 0. A page that is not hot
  /// but differs from the snapshot has its Hot::saved here.
  std::uint32_t place : 28;
  std::uint32_t is_hot : 1;
  std::uint32_t quadruplings : 3;
};

struct Saved {
  Address address;
  Address alias;
  const Page* original;
  const Page* contents;
};

/// A run of `saved`: the pages that differ from the snapshot.
struct Checkpoint {
  std::uint32_t first, end;
};

struct Expiry {
  Address page;
  std::uint32_t restores;
};

struct Tables {
  Page zeros;
  Page copies[kMostPages + 2 * kMostSavedPages];
  std::size_t copies_used;
  List<const Page*, kMostPages> free_copies;
  List<Hot, kMostPages> hot;
  /// How many were hot after the last restore.
  std::uint32_t settled;
  List<Saved, kMostSavedPages> saved;
  List<Checkpoint, 1 << 16> checkpoints;
  Word current;
  std::uint32_t restores;
  /// Those that were protected again at the end of their lease, by a hash.
  Expiry expiries[1 << 10];
  Mark marks[(Address{1} << 47) / kPage];
};

Tables* tables = nullptr;

Mark& mark_of(Address page) { return tables->marks[page / kPage]; }
Hot& hot_at(Address page) { return tables->hot[mark_of(page).place - 1]; }

Expiry& expiry_of(Address page) {
  return tables->expiries[page * 0x9e37'79b9'7f4a'7c15 >> 54];
}

const Page* copy_of(Address page) {
  auto& free = tables->free_copies;
  Page* const place = free.size != 0 ? const_cast<Page*>(free[--free.size])
                                     : &tables->copies[tables->copies_used++];
  copy(place, at<Page>(page), kPage);
  return place;
}

bool is_zero(const Page& page) {
  for (const Word word : page.words) {
    if (word != 0) {
      return false;
    }
  }
  return true;
}

/// Protects pages that are as they are wanted, a run at a time.
class Cooler {
 public:
  Cooler() = default;
  Cooler(const Cooler&) = delete;
  Cooler& operator=(const Cooler&) = delete;
  ~Cooler() { flush(); }

  /// The last hot page takes its place.
  void take(Hot& hot) {
    const Region* const region = region_at(hot.address);
    const bool blank = hot.wanted == &tables->zeros;
    if (region != region_ || hot.address + kPage != start_ || blank != blank_) {
      flush();
      end_ = hot.address + kPage;
    }
    region_ = region;
    start_ = hot.address;
    blank_ = blank;
    if (hot.saved == 0 && !blank) {
      tables->free_copies.add(hot.original);
    }
    const std::uint32_t saved = hot.wanted != hot.original ? hot.saved : 0;
    Mark& mark = mark_of(hot.address);
    hot = tables->hot[--tables->hot.size];
    mark_of(hot.address).place = mark.place;
    mark.place = saved;
    mark.is_hot = 0;
  }

 private:
  void flush() {
    if (region_ == nullptr) {
      return;
    }
    // Or memory would grow with each page that any input has ever touched.
    if (blank_ && end_ - start_ > kPage &&
        region_->kind == Region::Kind::kAnonymous) {
      sys(SYS_madvise, start_, end_ - start_, MADV_DONTNEED);
    }
    sys(SYS_mprotect, start_, end_ - start_, region_->protection & ~PROT_WRITE);
  }

  const Region* region_ = nullptr;
  Address start_ = 0;
  Address end_ = 0;
  bool blank_ = false;
};

/// Has a checkpoint's pages hold its contents, or else the snapshot's.
void want(Word checkpoint, bool wanted) {
  const auto [first, end] = tables->checkpoints[checkpoint];
  for (std::uint32_t i = first; i < end; ++i) {
    const Saved& saved = tables->saved[i];
    const Page* const contents = wanted ? saved.contents : saved.original;
    const bool was_hot = is_hot(saved.address);
    if (saved.alias != 0 && !was_hot) {
      copy(at<Page>(saved.alias), contents, kPage);
      mark_of(saved.address).place = wanted ? i + 1 : 0;
    } else if (heat(saved.address, saved.address + kPage, false)) {
      Hot& hot = hot_at(saved.address);
      if (hot.saved == 0 && hot.original != &tables->zeros) {
        tables->free_copies.add(hot.original);
      }
      // The next input mostly goes back to the checkpoint before.
      hot = {saved.address,          saved.original, contents, i + 1, 0,
             was_hot ? hot.lease : 2};
    } else {
      channel->spoiled = true;
    }
  }
}

/// Those in a range that the current checkpoint has changed.
void heat_saved_pages(Address start, Address end) {
  const auto [first, last] = tables->checkpoints[tables->current];
  for (std::uint32_t i = first; i < last; ++i) {
    if (const Address page = tables->saved[i].address;
        page - start < end - start) {
      heat(page, page + kPage, false);
    }
  }
}

}  // namespace

void protect_pages() {
  tables = allocate<Tables>();
  tables->checkpoints.add({});
  for (Region& region : regions()) {
    if (region.is_tracked() && (region.protection & PROT_WRITE) != 0) {
      if (region.kind == Region::Kind::kShared) {
        region.alias =
            most<Result>(sys(SYS_mremap, region.start, 0,
                             region.end - region.start, MREMAP_MAYMOVE),
                         0);
      }
      sys(SYS_mprotect, region.start, region.end - region.start,
          region.protection & ~PROT_WRITE);
    }
  }
}

bool is_hot(Address page) { return mark_of(page).is_hot != 0; }

bool heat(Address start, Address end, bool executable) {
  if (end == start + kPage && is_hot(start) && !executable) {
    return true;
  }
  if (tables->hot.size + (end - start) / kPage >
          least(channel->memory_limit / kPage, kMostPages) ||
      sys(SYS_mprotect, start, end - start,
          PROT_READ | PROT_WRITE | (executable ? PROT_EXEC : 0)) != 0) {
    return false;
  }
  for (Address page = start; page < end; page += kPage) {
    Mark& mark = mark_of(page);
    if (mark.is_hot != 0) {
      continue;
    }
    const Expiry& last = expiry_of(page);
    const unsigned quadruplings =
        last.page == page && tables->restores - last.restores < kSoon
            ? least<unsigned>(mark.quadruplings + 1, kMostQuadruplings)
            : most<unsigned>(mark.quadruplings, 1) - 1;
    Hot hot{.address = page,
            .saved = mark.place,
            .lease = kFirstLease << 2 * quadruplings};
    if (hot.saved != 0) {
      hot.original = tables->saved[hot.saved - 1].original;
      hot.wanted = tables->saved[hot.saved - 1].contents;
    } else {
      hot.original = hot.wanted =
          is_zero(*at<Page>(page)) ? &tables->zeros : copy_of(page);
    }
    tables->hot.add(hot);
    mark = {tables->hot.size, 1, quadruplings};
  }
  return true;
}

void cool(Address start, Address end) {
  heat_saved_pages(start, end);
  Cooler cooler;
  for (std::uint32_t i = tables->hot.size; i-- != 0;) {
    if (Hot& hot = tables->hot[i]; hot.address - start < end - start) {
      channel->spoiled |= hot.wanted != hot.original;
      copy(at<Page>(hot.address), hot.original, kPage);
      cooler.take(hot);
    }
  }
}

void clear_hot_pages(Address start, Address end) {
  heat_saved_pages(start, end);
  for (const Hot& hot : tables->hot) {
    if (hot.address - start < end - start) {
      zero(at<Page>(hot.address), kPage);
    }
  }
}

Word save_pages() {
  heat_saved_pages(0, ~Address{0});
  const std::uint32_t first = tables->saved.size;
  if (tables->checkpoints.full() ||
      first + tables->hot.size > kMostSavedPages) {
    return 0;
  }
  for (const Hot& hot : tables->hot) {
    if (!same(at<Page>(hot.address), hot.original, kPage)) {
      const Region& region = *region_at(hot.address);
      tables->saved.add(
          {hot.address,
           region.alias != 0 ? region.alias + hot.address - region.start : 0,
           hot.original == &tables->zeros || hot.saved != 0
               ? hot.original
               : copy_of(word_of(hot.original)),
           copy_of(hot.address)});
    }
  }
  tables->checkpoints.add({first, tables->saved.size});
  return tables->checkpoints.size - 1;
}

void restore_pages(Word checkpoint) {
  const std::uint32_t bulk = tables->settled + kMostNewPagesKept;
  if (checkpoint != tables->current) {
    want(tables->current, false);
    want(tables->current = checkpoint, true);
  }
  // Back and forth, since a cache holds only the pages that came last.
  const bool backwards = ++tables->restores % 2 == 0;
  const auto in_turn = [&,
                        last = tables->hot.size - 1](std::uint32_t i) -> Hot& {
    return tables->hot[backwards ? last - least(i, last) : least(i, last)];
  };
  for (std::uint32_t i = 0; i < tables->hot.size; ++i) {
    Hot& hot = in_turn(i);
    if (!hot.knows_filled) {
      hot.filled = filled_lines(*hot.wanted);
      hot.knows_filled = true;
    }
    const bool differed = mend(*at<Page>(hot.address), *hot.wanted, hot.filled,
                               *at<Page>(in_turn(i + 1).address));
    hot.unchanged_for = differed ? 0 : hot.unchanged_for + 1;
  }
  Cooler cooler;
  for (std::uint32_t i = tables->hot.size; i-- != 0;) {
    Hot& hot = tables->hot[i];
    if (i > bulk) {
      cooler.take(hot);
    } else if (hot.unchanged_for >= hot.lease) {
      expiry_of(hot.address) = {hot.address, tables->restores};
      cooler.take(hot);
    }
  }
  tables->settled = tables->hot.size;
}

Word hash_of_pages() {
  Word hash = 0;
  for (const Hot& hot : tables->hot) {
    if (hot.address - word_of(world) >= sizeof(World)) {
      hash = hash_of(at<Page>(hot.address), kPage, hash);
    }
  }
  return hash;
}

}  // namespace ringside::hosted::runtime

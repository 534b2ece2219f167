#include "harness/hosted/runtime/mappings.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "harness/hosted/runtime/descriptors.h"
#include "harness/hosted/runtime/pages.h"
#include "harness/hosted/runtime/regions.h"
#include "harness/hosted/runtime/undo.h"
#include "harness/hosted/runtime/watch.h"

namespace ringside::hosted::runtime {
namespace {

constexpr Address kReserveSize = Address{1} << 40;
constexpr Address kHeapReserveSize = Address{4} << 30;
constexpr int kReserveFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
/// Faults on consecutive pages take twice as many each time, up to this.
constexpr Address kLongestRun = 256 * kPage;

Address reserve = 0;
Address heap_limit = 0;
int page_map = 0;
Address run_end = 0;
Address run_size = 0;

/// What the program believes of an address, and up to where.
struct Extent {
  Address end = 0;
  int protection = PROT_NONE;
  bool is_tracked = false;
};

Extent extent_at(Address address) {
  const Region* const region = region_from(address);
  if (region == regions().end() || region->start > address) {
    return {region == regions().end() ? ~Address{0} : region->start};
  }
  Extent extent{region->end, region->protection, region->is_tracked()};
  for (const Remapping& change : world->remappings) {
    if (address - change.start < change.end - change.start) {
      extent = {least(change.end, region->end), change.protection,
                !change.is_real && region->is_tracked()};
    } else if (change.start > address) {
      extent.end = least(extent.end, change.start);
    }
  }
  return extent;
}

Result note(Address start, Address end, Word protection, bool is_real = false) {
  auto& all = world->remappings;
  all.erase_if([&](const Remapping& old) {
    return old.start >= start && old.end <= end;
  });
  return all.add({start, end, static_cast<std::uint8_t>(protection & 7),
                  is_real}) != nullptr
             ? 0
             : -ENOMEM;
}

/// Calls `visit` with each region's part of a range.
void for_regions(Address start, Address end, const auto& visit) {
  for (const Region* region = region_from(start);
       region != regions().end() && region->start < end; ++region) {
    visit(*region, most(start, region->start), least(end, region->end));
  }
}

/// For a range that the program expects to read as zeros from now on.
void clear(Address start, Address end) {
  for_regions(start, end, [](const Region& region, Address from, Address to) {
    if (region.kind != Region::Kind::kAnonymous ||
        from - reserve < kReserveSize) {
      return;
    }
    // A page that is neither in memory nor in swap has never been written.
    constexpr Word kExists = Word{3} << 62;
    Word entries[512];
    for (Address page = from; page < to;) {
      const Word count = least((to - page) / kPage, 512);
      if (sys(SYS_pread64, page_map, entries, count * sizeof(Word),
              page / kPage * sizeof(Word)) <= 0) {
        channel->spoiled = true;
        return;
      }
      for (Word i = 0; i < count; ++i, page += kPage) {
        if ((entries[i] & kExists) != 0) {
          heat(page, page + kPage, false);
        }
      }
    }
  });
  clear_hot_pages(start, end);
}

/// Leaves a page between neighbours, in which an overrun faults.
Address carve(Word size) {
  if (size >= kReserveSize - world->reserve_used - kPage) {
    return 0;
  }
  world->reserve_used += kPage + size;
  return reserve + world->reserve_used - size;
}

bool is_covered(Address start, Address end) {
  Word size = 0;
  for_regions(start, end, [&](const Region&, Address from, Address to) {
    size += to - from;
  });
  return size == end - start;
}

/// Mappings that are not tracked have their protection changed for real.
Result protect(Address start, Address end, Word protection) {
  if (start % kPage != 0 || end < start) {
    return -EINVAL;
  }
  for (Address from = start; from < end;) {
    const Extent extent = extent_at(from);
    const Address to = least(extent.end, end);
    const bool is_real = !extent.is_tracked && region_at(from) != nullptr;
    if (is_real) {
      end_watch();
      note_protected(from, to);
      sys(SYS_mprotect, from, to - from, protection);
    }
    if (note(from, to, protection, is_real) != 0) {
      return -ENOMEM;
    }
    from = to;
  }
  return 0;
}

/// Whether what is written through a shared mapping of it gets undone.
bool may_share(int fd) {
  struct stat file{};
  struct stat ram{};
  sys(SYS_fstat, fd, &file);
  sys(SYS_fstat, kRamFd, &ram);
  return (file.st_ino == ram.st_ino && file.st_dev == ram.st_dev) ||
         (file.st_nlink == 0 && was_opened_in_input(fd));
}

Result map(Call call) {
  const Word size = page_up(call[1]);
  const Word protection = call[2];
  const Word flags = call[3];
  const bool fixed = (flags & MAP_FIXED) != 0;
  if (size == 0 || (fixed && call[0] % kPage != 0)) {
    return call[1] != 0 && !fixed ? -ENOMEM : -EINVAL;
  }
  const Address start = fixed ? call[0] : carve(size);
  const Address end = start + size;
  if (start == 0 || end < start || (fixed && !is_covered(start, end))) {
    return -ENOMEM;
  }
  if ((flags & MAP_ANONYMOUS) != 0 && (!fixed || extent_at(start).is_tracked)) {
    if (fixed) {
      clear(start, end);
    }
    return note(start, end, protection) != 0 ? -ENOMEM
                                             : static_cast<Result>(start);
  }
  if ((flags & MAP_ANONYMOUS) == 0) {
    if (!is_real(call.fd(4))) {
      return type_of(call.fd(4)) == Descriptor::Type::kClosed ? -EBADF
                                                              : -ENODEV;
    }
    channel->spoiled |= (flags & MAP_SHARED) != 0 &&
                        (protection & PROT_WRITE) != 0 &&
                        !may_share(call.fd(4));
  }
  end_watch();
  cool(start, end);
  call.argument[0] = start;
  call.argument[3] = (flags | MAP_FIXED) & ~(MAP_POPULATE | MAP_LOCKED);
  note_mapped(start, end);
  const Result result = pass(call);
  if (!failed(result)) {
    note(start, end, protection, true);
  }
  return result;
}

/// The C library falls back on copying.
Result remap(const Call& call) {
  return page_up(call[2]) <= page_up(call[1]) && (call[3] & MREMAP_FIXED) == 0
             ? static_cast<Result>(call[0])
             : -ENOMEM;
}

Result move_heap_end(Address wanted) {
  const Address old = page_up(world->heap_end);
  const Address next = page_up(wanted);
  if (wanted != 0 && next <= heap_limit &&
      heap_limit - next <= 2 * kHeapReserveSize) {
    if (next < old) {
      clear(next, old);
    } else if (next > old) {
      note(least(old, heap_limit - kHeapReserveSize), next,
           PROT_READ | PROT_WRITE);
    }
    world->heap_end = wanted;
  }
  return static_cast<Result>(world->heap_end);
}

}  // namespace

bool make_reserve() {
  page_map = own_copy(sys(SYS_openat, proc_fd, "self/pagemap", O_RDONLY), true);
  world->heap_end = sys(SYS_brk, 0);
  heap_limit = page_up(world->heap_end);
  if (!failed(sys(SYS_mmap, heap_limit, kHeapReserveSize, PROT_NONE,
                  kReserveFlags | MAP_FIXED_NOREPLACE, -1, 0))) {
    heap_limit += kHeapReserveSize;
  }
  reserve = sys(SYS_mmap, 0, kReserveSize, PROT_NONE, kReserveFlags, -1, 0);
  return !failed(static_cast<Result>(reserve));
}

Admission admit(Address address, Access access) {
  const Extent extent = extent_at(address);
  const int needed = access == Access::kRead    ? PROT_READ | PROT_WRITE
                     : access == Access::kWrite ? PROT_WRITE
                                                : PROT_EXEC;
  const Address page = page_of(address);
  if (!extent.is_tracked || (extent.protection & needed) == 0 ||
      (access != Access::kExecute && is_hot(page))) {
    return Admission::kForbidden;
  }
  run_size = page == run_end ? least(2 * run_size, kLongestRun) : kPage;
  run_end = least(page + run_size, extent.end);
  return heat(page, run_end, (extent.protection & PROT_EXEC) != 0)
             ? Admission::kGranted
             : Admission::kOutOfMemory;
}

void prepare_buffer(Address start, Word size, Access access) {
  if (!tracking) {
    return;
  }
  show_to_watch(start, size, access == Access::kWrite);
  for (Address page = page_of(start); page < start + size;) {
    const Region* const region = region_at(page);
    if (region == nullptr || !region->is_tracked() ||
        (access == Access::kRead && region->protection != PROT_NONE)) {
      page = region != nullptr ? region->end : ~Address{0};
    } else if (is_hot(page) || admit(page, access) == Admission::kGranted) {
      page += kPage;
    } else {
      return;
    }
  }
}

Result change_mappings(const Call& call) {
  const Address end = call[0] + page_up(call[1]);
  switch (call.number) {
    case SYS_mmap:
      return map(call);
    case SYS_munmap:
      return protect(call[0], end, PROT_NONE);
    case SYS_mprotect:
      return protect(call[0], end, call[2]);
    case SYS_mremap:
      return remap(call);
    case SYS_brk:
      return move_heap_end(call[0]);
    default:
      if (call[2] == MADV_DONTNEED && extent_at(call[0]).is_tracked &&
          region_at(call[0])->kind == Region::Kind::kAnonymous) {
        clear(call[0], end);
      }
      return 0;
  }
}

void reset_protection(Address start, Address end) {
  for_regions(start, end, [](const Region& region, Address from, Address to) {
    // A file that was mapped over a tracked region is about to go.
    if (!region.is_tracked()) {
      sys(SYS_mprotect, from, to - from, region.protection);
    }
  });
}

void unmap_file(Address start, Address end) {
  for_regions(start, end, [](const Region& region, Address from, Address to) {
    if (region.kind == Region::Kind::kGuestRam) {
      sys(SYS_mmap, from, to - from, region.protection, MAP_SHARED | MAP_FIXED,
          kRamFd, region.offset + from - region.start);
    } else if (region.kind == Region::Kind::kAnonymous &&
               region.protection == PROT_NONE) {
      sys(SYS_mmap, from, to - from, PROT_NONE, kReserveFlags | MAP_FIXED, -1,
          0);
    } else {
      channel->spoiled = true;
    }
  });
}

}  // namespace ringside::hosted::runtime

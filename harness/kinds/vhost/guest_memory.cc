#include "harness/kinds/vhost/guest_memory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "proxy/error.h"
#include "proxy/virtio/layout.h"

namespace ringside::vhost {
namespace {

namespace virtio = proxy::virtio;
using proxy::GuestAddress;
using virtio::kDescriptorSize;
using virtio::layout::kRamSize;
using Range = GuestMemory::Range;

constexpr std::uint64_t kPage = 4096;
/// Each allocated page is compared and cleared after every input, and each that
/// is freed costs both processes a fault when it is next used.
constexpr std::size_t kMostPagesKept = 24;
constexpr std::uint64_t kBufferPagesKept = 6;
constexpr std::uint64_t kLargestTable = 1024 * kDescriptorSize;

support::Fd make_file() {
  support::Fd file(
      memfd_create(kGuestRamName, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ftruncate(file.get(), kRamSize) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0) {
    throw proxy::HarnessError::from_errno("making guest RAM");
  }
  return file;
}

Range table_of(const virtio::Ring::Setup& ring) {
  return {value_of(ring.descriptors), ring.size * kDescriptorSize};
}

bool any_overlaps(const std::vector<Range>& ranges, const Range& other) {
  return std::any_of(ranges.begin(), ranges.end(),
                     [&](const Range& range) { return range.overlaps(other); });
}

const Range* find_holder(const std::vector<Range>& ranges, std::uint64_t at) {
  const auto found = std::find_if(ranges.begin(), ranges.end(),
                                  [&](const Range& r) { return r.holds(at); });
  return found != ranges.end() ? &*found : nullptr;
}

}  // namespace

GuestMemory::GuestMemory()
    : file_(make_file()),
      shared_(support::Mapping::file(fmt::format("/proc/self/fd/{}", fd()),
                                     kRamSize)),
      copy_(support::Mapping::anonymous(kRamSize)),
      allocated_(kRamSize / kPage),
      written_(kRamSize / kPage) {
  // Mapping it has allocated every page.
  free_rare_pages();
}

void GuestMemory::note_page(std::uint64_t page) {
  if (!allocated_[page]) {
    // Reading allocates it, where a deferred write may never be made.
    [[maybe_unused]] const volatile std::uint8_t byte =
        shared_.bytes()[page * kPage];
    allocated_[page] = true;
    pages_.push_back(page);
  }
}

bool GuestMemory::is_blank(std::uint64_t page) const {
  static constexpr std::uint8_t kZeros[kPage] = {};
  return !written_[page] &&
         std::memcmp(&shared_.bytes()[page * kPage], kZeros, kPage) == 0;
}

void GuestMemory::read(GuestAddress address, std::span<std::uint8_t> into) {
  const Range wanted{value_of(address), into.size()};
  if (!virtio::layout::in_ram(proxy::kQ35, address, into.size())) {
    std::fill(into.begin(), into.end(), 0);
    return;
  }
  if (catch_up_) {
    catch_up_();
  }
  const auto& source = any_overlaps(unpublished_, wanted) ? copy_ : shared_;
  std::memcpy(into.data(), &source.bytes()[wanted.start], into.size());
  std::atomic_thread_fence(std::memory_order_acquire);
}

std::uint16_t GuestMemory::written_at(GuestAddress address) const {
  return virtio::layout::in_ram(proxy::kQ35, address, 2)
             ? proxy::load_le(copy_.bytes().subspan(value_of(address), 2))
             : 0;
}

void GuestMemory::write(GuestAddress address, proxy::ByteView data) {
  if (!data.empty() &&
      virtio::layout::in_ram(proxy::kQ35, address, data.size())) {
    std::memcpy(&copy_.bytes()[value_of(address)], data.data(), data.size());
    unpublished_.push_back({value_of(address), data.size()});
  }
}

void GuestMemory::note_descriptors(Range table, Range part) {
  const bool packed = grants_.rings.front().packed;
  const std::uint64_t end =
      std::min({table.start + table.size, part.start + part.size, kRamSize});
  const std::uint64_t skipped = std::max(part.start, table.start) - table.start;
  for (std::uint64_t at = table.start + (skipped & -kDescriptorSize);
       at < end && at + kDescriptorSize <= kRamSize; at += kDescriptorSize) {
    virtio::SplitDescriptor found{};
    std::memcpy(&found, &copy_.bytes()[at], sizeof found);
    // A packed descriptor has its flags where a split one has its link.
    const std::uint16_t flags = packed ? found.next : found.flags;
    const Range range{found.address, found.length};
    if ((flags & virtio::kIndirect) != 0) {
      grants_.indirect_tables.push_back(range);
    }
    if (range.size != 0) {
      ((flags & virtio::kWrite) != 0 ? grants_.writable : grants_.readable)
          .push_back(range);
    }
  }
}

void GuestMemory::settle() {
  const auto publish = [&](const Range& range) {
    const auto bytes = copy_.bytes().subspan(range.start, range.size);
    std::atomic_thread_fence(std::memory_order_release);
    if (writer_) {
      writer_(GuestAddress{range.start}, bytes);
    } else {
      std::memcpy(&shared_.bytes()[range.start], bytes.data(), bytes.size());
    }
    for (std::uint64_t page = range.start / kPage;
         page * kPage < range.start + range.size; ++page) {
      note_page(page);
      written_[page] = true;
    }
    if (journal_ != nullptr) {
      journal_->actions.emplace_back(
          Journal::Write{GuestAddress{range.start}, proxy::to_bytes(bytes)});
    }
  };
  // What makes a chain available: an index, or a packed chain's first flags.
  const auto offers = [&](const Range& range) {
    return std::any_of(
        grants_.rings.begin(), grants_.rings.end(), [&](auto& ring) {
          return range.overlaps(ring.packed ? table_of(ring)
                                            : Range{value_of(ring.available),
                                                    virtio::kRingEntries});
        });
  };
  const std::size_t tables_before = grants_.indirect_tables.size();
  for (const Range& range : unpublished_) {
    for (const virtio::Ring::Setup& ring : grants_.rings) {
      if (range.overlaps(table_of(ring))) {
        note_descriptors(table_of(ring), range);
      }
    }
    // An indirect table from an earlier step may be read again.
    for (std::size_t i = 0; i < tables_before; ++i) {
      if (range.overlaps(grants_.indirect_tables[i])) {
        note_descriptors(grants_.indirect_tables[i], range);
      }
    }
    if (!offers(range)) {
      publish(range);
    }
  }
  // Tables within tables join the list as it is read, up to a limit.
  constexpr std::size_t kMostTables = 2048;
  grants_.indirect_tables.resize(
      std::min(grants_.indirect_tables.size(), kMostTables));
  for (std::size_t i = tables_before; i < grants_.indirect_tables.size(); ++i) {
    const Range table = grants_.indirect_tables[i];
    if (i == kMostTables - 1 || table.size > kLargestTable ||
        grants_.writable.size() + grants_.readable.size() > 8 * kMostTables) {
      grants_.writable.push_back({0, ~0ULL});
      grants_.indirect_tables.clear();
    } else if (table.start < kRamSize) {
      note_descriptors(table, table);
    }
  }
  std::for_each(unpublished_.rbegin(), unpublished_.rend(),
                [&](const Range& range) {
                  if (offers(range)) {
                    publish(range);
                  }
                });
  unpublished_.clear();
}

void GuestMemory::set_rings(const std::vector<virtio::Ring>& rings) {
  const bool changes_layout =
      !grants_.rings.empty() &&
      grants_.rings[0].packed != rings[0].setup().packed;
  grants_.rings.clear();
  for (const virtio::Ring& ring : rings) {
    grants_.rings.push_back(ring.setup());
  }
  for (const virtio::Ring::Setup& ring : grants_.rings) {
    // Virtio 1.3, 2.7.8 and 2.8.14.
    const std::uint64_t size =
        ring.packed ? 4 : 6 + ring.size * sizeof(virtio::UsedElement);
    grants_.used_rings.push_back({value_of(ring.used), size});
    (ring.packed ? grants_.used_rings : grants_.ring_tables)
        .push_back(table_of(ring));
    // It may have been put on top of something.
    if (changes_layout || !grants_.readable.empty() ||
        !grants_.writable.empty()) {
      note_descriptors(table_of(ring), table_of(ring));
    }
  }
}

void GuestMemory::find_new_pages() {
  const auto all_known = [&] {
    constexpr std::uint64_t kBlock = 512;
    struct stat status{};
    return fstat(fd(), &status) == 0 &&
           status.st_blocks * kBlock == pages_.size() * kPage;
  };
  if (all_known()) {
    return;
  }
  // Searching the file takes as long as a whole input, so guess first.
  for (const auto* ranges : {&grants_.writable, &grants_.readable,
                             &grants_.used_rings, &grants_.indirect_tables}) {
    for (const auto& [start, size] : *ranges) {
      if (size > kMostPagesKept * kPage || start >= kRamSize) {
        continue;
      }
      for (std::uint64_t at = start & -kPage;
           at < std::min(start + size, kRamSize); at += kPage) {
        note_page(at / kPage);
      }
    }
  }
  if (all_known()) {
    return;
  }
  for (off_t at = 0; (at = lseek(fd(), at, SEEK_DATA)) >= 0;) {
    for (const off_t end = lseek(fd(), at, SEEK_HOLE); at < end; at += kPage) {
      note_page(at / kPage);
    }
  }
}

/// A backend that may write over descriptors can then find others in them.
bool GuestMemory::is_ambiguous() const {
  const auto is_written = [&](const Range& table) {
    return any_overlaps(grants_.writable, table) ||
           any_overlaps(grants_.used_rings, table);
  };
  return std::any_of(grants_.indirect_tables.begin(),
                     grants_.indirect_tables.end(), is_written) ||
         std::any_of(grants_.ring_tables.begin(), grants_.ring_tables.end(),
                     is_written) ||
         std::any_of(
             grants_.used_rings.begin(), grants_.used_rings.end(),
             [&](auto& ring) { return any_overlaps(grants_.writable, ring); });
}

std::optional<GuestMemory::StrayWrite> GuestMemory::find_stray_write() {
  find_new_pages();
  const std::uint8_t* const now = shared_.bytes().data();
  const std::uint8_t* const before = copy_.bytes().data();
  for (const std::uint64_t page : pages_) {
    const std::uint64_t end = is_blank(page) ? 0 : (page + 1) * kPage;
    for (std::uint64_t at = page * kPage;
         at < end && std::memcmp(now + at, before + at, end - at) != 0;) {
      while (at + 8 < end && std::memcmp(now + at, before + at, 8) == 0) {
        at += 8;
      }
      at = std::mismatch(now + at, now + end, before + at).first - now;
      const Range* leave = find_holder(grants_.used_rings, at);
      leave = leave != nullptr ? leave : find_holder(grants_.writable, at);
      if (leave != nullptr) {
        at += std::min(leave->size - (at - leave->start), kPage);
      } else if (at < end) {
        return is_ambiguous()
                   ? std::nullopt
                   : std::optional(StrayWrite{
                         GuestAddress{at}, before[at], now[at],
                         find_holder(grants_.readable, at) != nullptr});
      }
    }
  }
  return std::nullopt;
}

void GuestMemory::free_rare_pages() {
  std::vector<std::uint64_t> kept;
  for (const virtio::Ring::Setup& ring : grants_.rings) {
    kept.push_back(value_of(ring.descriptors) / kPage);
    kept.push_back(value_of(ring.used) / kPage);
  }
  for (std::uint64_t page = 0; page < kBufferPagesKept; ++page) {
    kept.push_back(value_of(virtio::layout::kBuffers) / kPage + page);
  }
  std::erase_if(kept, [&](std::uint64_t page) {
    return page >= allocated_.size() || !allocated_[page];
  });
  std::sort(kept.begin(), kept.end());
  pages_.clear();
  std::fill(allocated_.begin(), allocated_.end(), false);
  kept.push_back(allocated_.size());
  std::uint64_t from = 0;
  for (const std::uint64_t page : kept) {
    if (page > from) {
      const std::uint64_t size = (page - from) * kPage;
      fallocate(fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, from * kPage,
                size);
      madvise(&copy_.bytes()[from * kPage], size, MADV_DONTNEED);
    }
    if (page < allocated_.size()) {
      note_page(page);
    }
    from = page + 1;
  }
}

GuestMemory::Saved GuestMemory::save() {
  find_new_pages();
  Saved saved{.grants = grants_};
  for (const std::uint64_t page : pages_) {
    proxy::Bytes both;
    for (const support::Mapping* from : {&shared_, &copy_}) {
      const auto bytes = from->bytes().subspan(page * kPage, kPage);
      both.insert(both.end(), bytes.begin(), bytes.end());
    }
    if (std::ranges::any_of(both, std::identity())) {
      saved.pages[page] = std::move(both);
    }
  }
  return saved;
}

void GuestMemory::restore(const Saved& saved) {
  find_new_pages();
  if (pages_.size() > kMostPagesKept + 2 * grants_.rings.size()) {
    free_rare_pages();
  }
  for (const std::uint64_t page : pages_) {
    if (!is_blank(page)) {
      std::memset(&shared_.bytes()[page * kPage], 0, kPage);
      std::memset(&copy_.bytes()[page * kPage], 0, kPage);
      written_[page] = false;
    }
  }
  for (const Range& range : unpublished_) {
    std::memset(&copy_.bytes()[range.start], 0, range.size);
  }
  unpublished_.clear();
  for (const auto& [page, both] : saved.pages) {
    note_page(page);
    written_[page] = true;
    std::memcpy(&shared_.bytes()[page * kPage], both.data(), kPage);
    std::memcpy(&copy_.bytes()[page * kPage], &both[kPage], kPage);
  }
  grants_ = saved.grants;
  if (journal_ != nullptr) {
    journal_->actions.emplace_back(Journal::ClearMemory{});
  }
}

}  // namespace ringside::vhost

#include "harness/snapshot/memory.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <linux/userfaultfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "harness/support/fd.h"
#include "proxy/random.h"

namespace ringside::snapshot {
namespace {

using proxy::Bytes;
using support::Mapping;

/// Found without the code under test, so that a broken method is not excused.
bool kernel_has_pagemap_scan() {
  utsname system{};
  std::pair<int, int> version;
  uname(&system);
  std::sscanf(system.release, "%d.%d", &version.first, &version.second);
  const support::Fd userfault(static_cast<int>(
      syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY)));
  return version >= std::pair(6, 7) && userfault;
}

std::vector<Tracking> expected_trackings() {
  if (kernel_has_pagemap_scan()) {
    return {Tracking::kMprotect, Tracking::kPagemapScan};
  }
  return {Tracking::kMprotect};
}

TEST(DirtyTracking, WorksExactlyWhereTheKernelHasIt) {
  EXPECT_TRUE(works(Tracking::kMprotect));
  EXPECT_EQ(works(Tracking::kPagemapScan), kernel_has_pagemap_scan());
}

Area area_of(const Mapping& mapping, bool anonymous) {
  return {mapping.bytes().data(), mapping.bytes().size(), anonymous};
}

/// A sparse area like a heap, a full one like static data, and a few odd bytes.
class Snapshots : public testing::TestWithParam<Tracking> {
 protected:
  static constexpr std::size_t kHeapPages = 96;

  Snapshots() {
    std::fill_n(statics_.bytes().data(), statics_.bytes().size(), 0x5a);
    page(3) = 3;
  }

  std::uint8_t& page(std::size_t number) {
    return heap_.bytes()[number * kPageSize];
  }

  /// The oracle.
  [[nodiscard]] Bytes plain_copy() const {
    Bytes all;
    for (const Area& area : areas_) {
      all.insert(all.end(), area.start, area.start + area.size);
    }
    return all;
  }

  /// Mostly single bytes; now and then a run that streams through pages.
  void scribble() {
    for (auto writes = random_.below(6); writes > 0; --writes) {
      const Area& area = random_.pick(areas_);
      const std::size_t at = random_.below(area.size);
      const std::size_t size =
          random_.one_in(10) ? random_.below(area.size - at) : 1;
      std::fill_n(area.start + at, size,
                  static_cast<std::uint8_t>(random_.below(4)));
    }
  }

  Mapping heap_ = Mapping::anonymous(kHeapPages * kPageSize);
  Mapping statics_ = Mapping::anonymous(8 * kPageSize);
  Bytes loose_ = Bytes(100, 7);
  std::vector<Area> areas_ = {area_of(heap_, true),
                              area_of(statics_, false),
                              {loose_.data(), loose_.size()}};
  proxy::Random random_{1};
};

INSTANTIATE_TEST_SUITE_P(EachTracking, Snapshots,
                         testing::ValuesIn(expected_trackings()),
                         [](const auto& instance) {
                           std::string name(name_of(instance.param));
                           std::replace(name.begin(), name.end(), '-', '_');
                           return name;
                         });

TEST_P(Snapshots, PutBackEveryKindOfArea) {
  Memory memory(areas_, GetParam());
  page(3) = page(50) = statics_.bytes().back() = loose_.back() = 9;
  memory.restore(memory.base());
  EXPECT_EQ(page(3), 3);
  EXPECT_EQ(page(50), 0);
  EXPECT_EQ(statics_.bytes().back(), 0x5a);
  EXPECT_EQ(loose_.back(), 7);
}

TEST_P(Snapshots, AgreeWithPlainCopiesAllOverATree) {
  constexpr std::size_t kMostKept = 12;
  Memory memory(areas_, GetParam());
  std::vector<std::pair<Memory::Checkpoint, Bytes>> kept = {
      {memory.base(), plain_copy()}};
  for (int round = 0; round < 3000; ++round) {
    scribble();
    if (random_.one_in(8)) {
      // Replacing one lets go of checkpoints that others descend from.
      auto& place =
          kept.size() < kMostKept ? kept.emplace_back() : random_.pick(kept);
      place = {memory.checkpoint(), plain_copy()};
    } else {
      const auto& [checkpoint, expected] = random_.pick(kept);
      memory.restore(checkpoint);
      ASSERT_TRUE(plain_copy() == expected) << "round " << round;
    }
  }
}

TEST_P(Snapshots, KeepALineOfAHotPageThatACheckpointHasFirstFilled) {
  Memory memory(areas_, GetParam());
  const Memory::Checkpoint start = memory.base();
  std::uint8_t& last = (&page(3))[kPageSize - 1];
  last = 1;
  memory.restore(start);
  last = 2;
  const Memory::Checkpoint filled = memory.checkpoint();
  last = 3;
  memory.restore(filled);
  EXPECT_EQ(last, 2);
  memory.restore(start);
  EXPECT_EQ(last, 0);
  EXPECT_EQ(page(3), 3);
}

TEST_P(Snapshots, NoticeAPageAgainAfterEvictingIt) {
  Memory memory(areas_, GetParam());
  const Memory::Checkpoint root = memory.base();
  page(3) = 1;
  const Memory::Checkpoint child = memory.checkpoint();
  const auto cool = [&](const Memory::Checkpoint& checkpoint) {
    for (int round = 0; round < 5000; ++round) {
      memory.restore(checkpoint);
    }
    return memory.hot_pages();
  };
  ASSERT_EQ(cool(child), 0U);
  page(3) = 2;
  memory.restore(child);
  EXPECT_EQ(page(3), 1);
  ASSERT_EQ(cool(child), 0U);
  memory.restore(root);
  EXPECT_EQ(page(3), 3);
}

TEST_P(Snapshots, KeepABusyPageHotAndTheHotSetSmall) {
  constexpr std::size_t kPages = 4096;
  constexpr int kRounds = 8000;
  const Mapping ram = Mapping::anonymous(kPages * kPageSize);
  Memory memory({area_of(ram, true)}, GetParam());
  std::size_t largest = 0;
  for (int round = 0; round < kRounds; ++round) {
    std::uint8_t& stray = ram.bytes()[random_.below(kPages) * kPageSize];
    ram.bytes()[0] = stray = 1;
    memory.restore(memory.base());
    ASSERT_EQ(ram.bytes()[0] + stray, 0);
    largest = std::max(largest, memory.hot_pages());
  }
  EXPECT_LT(largest, 64U);
  int hot_rounds = 0;
  for (int round = 0; round < kRounds; ++round) {
    ram.bytes()[0] = 1;
    memory.restore(memory.base());
    hot_rounds += memory.hot_pages() > 0 ? 1 : 0;
  }
  EXPECT_GT(hot_rounds, kRounds - 10);
}

TEST(Mprotect, ALargeBufferThatIsFilledNowAndThenDoesNotStayHot) {
  constexpr std::size_t kPages = 1024;
  const Mapping ram = Mapping::anonymous(kPages * kPageSize);
  Memory memory({area_of(ram, true)}, Tracking::kMprotect);
  for (int round = 0; round < 800; ++round) {
    for (std::size_t page = 0; round % 40 == 0 && page < kPages; ++page) {
      ram.bytes()[page * kPageSize] = 1;
    }
    memory.restore(memory.base());
  }
  EXPECT_LT(memory.hot_pages(), kPages / 4);
  EXPECT_EQ(std::ranges::count(ram.bytes(), 1), 0);
}

TEST(Mprotect, PutsBackMoreScatteredPagesThanAProcessHasMappingsFor) {
  constexpr std::size_t kPages = 600;
  const Mapping ram = Mapping::anonymous(kPages * kPageSize);
  Memory memory({area_of(ram, true)}, Tracking::kMprotect);
  std::size_t most = 0;
  std::ifstream("/proc/sys/vm/max_map_count") >> most;
  const Mapping ballast = Mapping::anonymous((most + 2) * kPageSize);
  const auto protect = [&](std::size_t page, int protection) {
    return mprotect(&ballast.bytes()[page * kPageSize], kPageSize, protection);
  };
  std::size_t page = 1;
  while (page < most && protect(page, PROT_NONE) == 0) {
    page += 2;
  }
  ASSERT_LT(page, most);
  // Room for 20 runs.
  for (page = 1; page < 40; page += 2) {
    protect(page, PROT_READ | PROT_WRITE);
  }
  proxy::Random random(1);
  for (int round = 0; round < 300; ++round) {
    for (auto writes = random.below(round < 100 ? 60 : 3); writes > 0;
         --writes) {
      ram.bytes()[random.below(kPages) * kPageSize] = 1;
    }
    memory.restore(memory.base());
    for (page = 0; page < kPages; ++page) {
      ASSERT_EQ(ram.bytes()[page * kPageSize], 0) << "round " << round;
    }
  }
  for (int round = 0; round < 10'000; ++round) {
    memory.restore(memory.base());
  }
  EXPECT_EQ(memory.hot_pages(), 0U);
}

TEST_P(Snapshots, ReleaseColdPagesOfZerosAndStillTrackThem) {
  constexpr std::size_t kPages = 20'000;
  constexpr std::size_t kPagesARun = 100;
  const Mapping ram = Mapping::anonymous(kPages * kPageSize);
  const auto byte = [&](std::size_t number) -> std::uint8_t& {
    return ram.bytes()[number * kPageSize];
  };
  byte(1) = 1;
  Memory memory({area_of(ram, true)}, GetParam());
  const Memory::Checkpoint root = memory.base();
  byte(2) = 2;
  const Memory::Checkpoint child = memory.checkpoint();
  for (std::size_t number = 0; number < kPages; ++number) {
    byte(number) = 9;
    if ((number + 1) % kPagesARun == 0) {
      memory.restore(root);
    }
  }
  Bytes resident(kPages);
  ASSERT_EQ(mincore(ram.bytes().data(), ram.bytes().size(), resident.data()),
            0);
  EXPECT_LT(std::count(resident.begin(), resident.end(), 1), kPages / 3);

  byte(3) = 3;
  memory.restore(child);
  EXPECT_EQ(Bytes({byte(0), byte(1), byte(2), byte(3)}), Bytes({0, 1, 2, 0}));
}

// One fault on a huge page could account for the faults in every other area.
TEST_P(Snapshots, MissNothingBesideAnAreaThatAskedForHugePages) {
  const Mapping ram = Mapping::anonymous(std::size_t{8} << 20);
  madvise(ram.bytes().data(), ram.bytes().size(), MADV_HUGEPAGE);
  Memory memory({area_of(ram, true), area_of(heap_, true)}, GetParam());
  ram.bytes()[ram.bytes().size() / 2] = page(3) = 1;
  memory.restore(memory.base());
  EXPECT_EQ(page(3), 3);
  EXPECT_EQ(memory.hot_pages(), 2U);
}

TEST_P(Snapshots, LeaveMemoryWritableWhenTheyAreGone) {
  {
    const Memory memory(areas_, GetParam());
  }
  EXPECT_EQ(getentropy(&page(3), 16), 0);
}

}  // namespace
}  // namespace ringside::snapshot

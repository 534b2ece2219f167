#include "harness/hosted/runtime/regions.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "harness/hosted/runtime/processor.h"

namespace ringside::hosted::runtime {
namespace {

constexpr std::size_t kLongestList = 16 << 20;
constexpr Address kKernelSpace = Address{1} << 47;

Regions* all = nullptr;

/// The kernel merges neighbours, so ours may be part of one of the program's.
void add_outside_runtime(Region region) {
  const Address own[][2] = {
      {image_start(), image_end()},
      {arena_start(), word_of(world)},
      {word_of(world + 1), arena_end()},
      {word_of(channel), page_up(word_of(channel + 1))},
  };
  for (const auto& [start, end] : own) {
    if (region.start < end && start < region.end) {
      Region below = region;
      below.end = start;
      region.start = end;
      for (const Region& part : {below, region}) {
        if (part.start < part.end) {
          add_outside_runtime(part);
        }
      }
      return;
    }
  }
  all->add(region);
}

/// A line of proc_pid_maps(5).
Region parse_region(const char* line, const struct stat& ram) {
  Region region{};
  region.start = parse_number(line, 16);
  region.end = parse_number(++line, 16);
  region.protection = (line[1] == 'r' ? PROT_READ : 0) |
                      (line[2] == 'w' ? PROT_WRITE : 0) |
                      (line[3] == 'x' ? PROT_EXEC : 0);
  const bool shared = line[4] == 's';
  region.offset = parse_number(line += 6, 16);
  parse_number(++line, 16);
  parse_number(++line, 16);
  const Word inode = parse_number(++line, 10);
  while (*line == ' ') {
    ++line;
  }
  using Kind = Region::Kind;
  region.kind = !shared ? (inode == 0 ? Kind::kAnonymous : Kind::kPrivateFile)
                : same(line, "/SYSV", 5) ? Kind::kCoverage
                : inode == ram.st_ino && same(line, "/memfd:", 7)
                    ? Kind::kGuestRam
                    : Kind::kShared;
  return region;
}

}  // namespace

bool read_regions() {
  all = allocate<Regions>();
  char* const text = static_cast<char*>(allocate(kLongestList));
  const Result file = sys(SYS_openat, proc_fd, "self/maps", O_RDONLY);
  std::size_t size = 0;
  for (Result more = 0;
       (more = sys(SYS_read, file, text + size, kLongestList - size)) > 0;) {
    size += more;
  }
  sys(SYS_close, file);
  struct stat ram{};
  sys(SYS_fstat, kRamFd, &ram);
  for (std::size_t i = 0; i < size; ++i) {
    if (i == 0 || text[i - 1] == '\n') {
      const Region region = parse_region(text + i, ram);
      if (region.start < kKernelSpace) {
        add_outside_runtime(region);
      }
    }
  }
  return size != 0;
}

Regions& regions() { return *all; }

Region* region_from(Address address) {
  Region* low = all->begin();
  for (Region* high = all->end(); low != high;) {
    Region* const middle = low + (high - low) / 2;
    if (middle->end > address) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

Region* region_at(Address address) {
  Region* const found = region_from(address);
  return found != all->end() && found->start <= address ? found : nullptr;
}

}  // namespace ringside::hosted::runtime

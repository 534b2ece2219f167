#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <initializer_list>
#include <string>

#include "proxy/bytes.h"
#include "proxy/virtio/wire.h"

// Inputs for virtio-blk that several tests use.

namespace ringside::system_test {

inline constexpr const char* kKnownBug =
    "assertion 'len > 0' failed in address_space_cache_init < "
    "virtqueue_split_pop < virtqueue_pop";

/// In the order of the table in tests/fixtures/planted-bugs.
enum class Planted : std::uint32_t {
  kOverflow = 0x706c6100,
  kUseAfterFree,
  kLoop,
  kFirstCaller,
  kSecondCaller,
  kNull,
  kExit,
  kDeadlock,
  kShift,
  kSlowWork,
  kTouch,
  kConnect,
  kMarkup,
  kPastRam,
  kNeverCompleted,
};

inline std::string script(const std::string& steps) {
  return "ringside virtio 1\n" + steps;
}

inline std::string request(Planted bug) {
  return fmt::format(
      "chain\n  readable length=16 type:u32={}\n  writable length=1\n",
      static_cast<std::uint32_t>(bug));
}

inline std::string read_sector(unsigned sector) {
  return fmt::format(
      "chain\n  readable length=16 type:u32=0 priority:u32=0 sector:u64={}\n"
      "  writable length=512\n  writable length=1\n",
      sector);
}

inline std::string write_sector(unsigned sector, const std::string& hex) {
  return fmt::format(
      "chain\n  readable length=16 type:u32=1 priority:u32=0 sector:u64={}\n"
      "  readable length=512 data={}\n  writable length=1\n",
      sector, hex);
}

/// A raw descriptor dump.
inline std::string dump(
    std::initializer_list<proxy::virtio::SplitDescriptor> table) {
  std::string bytes;
  for (const proxy::virtio::SplitDescriptor& descriptor : table) {
    bytes += proxy::as_text(proxy::bytes_of(descriptor));
  }
  return bytes;
}

/// It ends in the middle of its second descriptor.
inline std::string empty_indirect_table() {
  using namespace proxy::virtio;
  return dump({{0x2000'1000, 0, kWrite | kIndirect, 3}, {}}).substr(0, 26);
}

/// A read into a buffer that runs over the end of low memory.
inline std::string oversized_read() {
  using namespace proxy::virtio;
  return dump({{0x1000, 16, kNext, 1},
               {0x2000, 0x10'0400, kNext | kWrite, 2},
               {0x1800, 1, kWrite, 0},
               {},
               {},
               {}});
}

inline std::string cycle_of_empty_buffers() {
  using namespace proxy::virtio;
  return dump({{0x1000, 0, kNext, 1}, {0x2000, 0, kNext, 0}});
}

}  // namespace ringside::system_test

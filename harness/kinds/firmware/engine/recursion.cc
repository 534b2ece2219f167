#include "harness/kinds/firmware/engine/recursion.h"

#include <algorithm>
#include <map>

#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::firmware {
namespace {

/// More than firmware means to use, of both. A small RAM allows less.
constexpr std::uint32_t kDeepStack = 16 * 1024;
constexpr unsigned kManyFrames = 64;
/// The innermost frames are spoilt by writes to the globals that they cover.
constexpr std::uint32_t kSearched = 4 * kDeepStack;

bool follows_call(const Core& core, std::uint32_t address) {
  constexpr std::uint32_t kBlx = 0x4780;
  constexpr std::uint32_t kAllButRegister = 0xff87;
  const std::uint32_t before =
      address % 2 == 1 && core.image().contains(address)
          ? core.word_at(address - 5).value_or(0)
          : 0;
  return image::thumb::is_bl(before & 0xffff, before >> 16) ||
         (before >> 16 & kAllButRegister) == kBlx;
}

}  // namespace

std::vector<std::uint32_t> runaway_calls(Core& core) {
  struct Seen {
    unsigned times = 0;
    std::uint32_t first = 0;
    std::uint32_t last = 0;
  };
  const std::uint32_t sp = core.registers().r[13] & ~3U;
  if (core.config().stack_limit || !core.is_ram(sp)) {
    return {};
  }
  std::map<std::uint32_t, Seen> returns;
  for (std::uint32_t at = sp; at - sp < kSearched && core.is_ram(at); at += 4) {
    if (const std::uint32_t word = core.word_at(at).value_or(0);
        follows_call(core, word)) {
      Seen& seen = returns[word];
      seen = {seen.times + 1, seen.times == 0 ? at : seen.first, at};
    }
  }
  const std::uint64_t deep =
      std::min<std::uint64_t>(kDeepStack, core.region_at(sp)->range.size / 2);
  std::vector<std::uint32_t> calls;
  for (const auto& [address, seen] : returns) {
    if (seen.times >= kManyFrames && seen.last - seen.first >= deep) {
      calls.push_back(address - 3);
    }
  }
  return calls;
}

}  // namespace ringside::firmware

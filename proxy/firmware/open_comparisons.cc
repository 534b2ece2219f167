#include "proxy/firmware/open_comparisons.h"

#include <utility>

namespace ringside::proxy::firmware {
namespace {

/// Together they bound its memory, to 32 MiB.
constexpr std::size_t kMostOpenSites = 2048;
constexpr std::size_t kLongestOpenInput = 16384;
constexpr unsigned kTurnsUntilRarer = 6;

}  // namespace

void OpenComparisons::note(ByteView input, std::uint64_t blocks,
                           std::span<const std::uint32_t> sites) {
  for (const std::uint32_t site : sites) {
    if (input.size() > kLongestOpenInput ||
        (by_site_.size() == kMostOpenSites && !by_site_.contains(site))) {
      continue;
    }
    if (Open& open = by_site_[site];
        open.input.empty() || blocks < open.blocks) {
      open.input = to_bytes(input);
      open.blocks = blocks;
    }
  }
}

std::optional<Bytes> OpenComparisons::next(Random& random) {
  Open* best = nullptr;
  for (auto& [site, open] : by_site_) {
    if (!open.input.empty() && (best == nullptr || open.turns <= best->turns)) {
      best = &open;
    }
  }
  if (best == nullptr || !random.one_in(2 + best->turns / kTurnsUntilRarer)) {
    return std::nullopt;
  }
  ++best->turns;
  // Its analysis puts it back, if it is still open.
  return std::exchange(best->input, {});
}

}  // namespace ringside::proxy::firmware

#include "proxy/firmware/open_comparisons.h"

#include <utility>

namespace ringside::proxy::firmware {
namespace {

/// Together they bound its memory, to 32 MiB.
constexpr std::size_t kMostOpenSites = 2048;
constexpr std::size_t kLongestOpenInput = 16384;
/// A network stack has hundreds of open comparisons, and the protocol on top of
/// it a few. A turn of one of those counts as a single part.
constexpr unsigned kPartsATurn = 16;
constexpr unsigned kPartsUntilRarer = 6 * kPartsATurn;

}  // namespace

void OpenComparisons::note(ByteView input, std::uint64_t blocks,
                           std::span<const Feedback::Comparison> comparisons) {
  for (const Feedback::Comparison& comparison : comparisons) {
    const std::uint32_t site = comparison.site;
    if (input.size() > kLongestOpenInput ||
        (by_site_.size() == kMostOpenSites && !by_site_.contains(site))) {
      continue;
    }
    if (Open& open = by_site_[site];
        open.input.empty() || blocks < open.blocks) {
      open.input = to_bytes(input);
      open.blocks = blocks;
      open.is_in_payload = comparison.follows_payload;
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
  if (best == nullptr || !random.one_in(2 + best->turns / kPartsUntilRarer)) {
    return std::nullopt;
  }
  best->turns += best->is_in_payload ? 1 : kPartsATurn;
  // Its analysis puts it back, if it is still open.
  return std::exchange(best->input, {});
}

}  // namespace ringside::proxy::firmware

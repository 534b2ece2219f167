#include "proxy/compare/slopes.h"

#include <algorithm>

namespace ringside::proxy::compare {
namespace {

/// Of long extents, and as many of packed ones.
constexpr std::size_t kMostFlips = 128;
constexpr std::size_t kMostOfAnExtent = 64;
/// In one so short, such as a register's value, fields are packed.
constexpr std::size_t kLongestPacked = 4;
/// How far below the flipped byte a field may start.
constexpr std::size_t kBytesBelow = 3;

/// A pair of operands that `site` had and `other` did not.
const Log::Operands* only_in(const Log::Site& site, const Log::Site& other) {
  for (const Log::Operands& pair : site.unequal) {
    if (pair.left != pair.right &&
        std::ranges::count(other.unequal, pair) == 0) {
      return &pair;
    }
  }
  return nullptr;
}

std::uint64_t gap_of(const Log::Operands& pair) {
  return pair.left - pair.right;
}

}  // namespace

void Slopes::begin(ByteView input, std::span<const Extent> extents,
                   std::vector<Log::Site> unsolved, Random& random) {
  input_ = to_bytes(input);
  unsolved_ = std::move(unsolved);
  modes_.clear();
  solutions_.clear();
  flips_.clear();
  // What made an input new is mostly at its end, and flips are taken from
  // theirs. But a request may be refused for a register that was set up first.
  std::size_t long_flips = 0;
  std::size_t packed_flips = 0;
  for (std::size_t i = extents.size(); i-- > 0;) {
    const Extent extent = extents[i];
    const bool is_packed = extent.size <= kLongestPacked;
    std::size_t& flips = is_packed ? packed_flips : long_flips;
    if (extent.start + extent.size > input.size() || flips >= kMostFlips) {
      continue;
    }
    const unsigned bits = is_packed ? 4 : 8;
    for (std::size_t bit = 0; bit < 8 * std::min(extent.size, kMostOfAnExtent);
         bit += bits) {
      ++flips;
      flips_.push_back({extent, bit / 8,
                        static_cast<unsigned>(bit % 8 + random.below(bits))});
    }
  }
  std::ranges::reverse(flips_);
}

void Slopes::sweep_flags() {
  for (const Flip& flip : flips_) {
    Bytes swept = input_;
    // Flags are mostly in the low bits, and may share a byte with a field that
    // is checked first.
    swept[flip.extent.start + flip.byte] ^= flip.extent.size <= kLongestPacked
                                                ? 0xf << flip.bit / 4 * 4
                                            : flip.bit < 4 ? 0x0f
                                                           : 0xff;
    solutions_.push_back(std::move(swept));
  }
}

std::optional<Bytes> Slopes::take_solution() {
  if (solutions_.empty()) {
    return std::nullopt;
  }
  Bytes solution = std::move(solutions_.front());
  solutions_.pop_front();
  return solution;
}

std::optional<Bytes> Slopes::take_probe() {
  if (unsolved_.empty()) {
    std::erase_if(flips_, [this](const Flip& flip) {
      return modes_.empty() || flip.extent.size > kLongestPacked;
    });
  }
  if (flips_.empty()) {
    return std::nullopt;
  }
  flip_ = flips_.back();
  flips_.pop_back();
  Bytes probe = input_;
  probe[flip_.extent.start + flip_.byte] ^= 1U << flip_.bit;
  return probe;
}

Bytes Slopes::extrapolate(std::int64_t distance, std::int64_t slope,
                          bool big_endian) const {
  Bytes solution = input_;
  const auto all =
      std::span(solution).subspan(flip_.extent.start, flip_.extent.size);
  const bool was_set = (all[flip_.byte] >> flip_.bit & 1) != 0;
  if (big_endian) {
    std::ranges::reverse(all);
  }
  const std::size_t byte =
      big_endian ? all.size() - 1 - flip_.byte : flip_.byte;
  const std::size_t below = std::min(byte, kBytesBelow);
  const auto window = all.subspan(
      byte - below, std::min<std::size_t>(8, all.size() - (byte - below)));
  const __int128 step = __int128{1} << (8 * below + flip_.bit);
  const __int128 change = (was_set ? -step : step) * distance / slope;
  store_le(window, load_le(window) + static_cast<std::uint64_t>(change));
  if (big_endian) {
    std::ranges::reverse(all);
  }
  return solution;
}

void Slopes::learn(const Log& log) {
  const auto add = [this](Bytes solution) {
    if (solution != input_ && std::ranges::count(solutions_, solution) == 0) {
      solutions_.push_back(std::move(solution));
    }
  };
  const auto solve = [&](const Log::Site& base, bool is_mode) {
    const Log::Site* probed = log.find(base.key);
    const Log::Operands* before = probed ? only_in(base, *probed) : nullptr;
    const Log::Operands* after = probed ? only_in(*probed, base) : nullptr;
    if (before == nullptr || after == nullptr ||
        gap_of(*before) == gap_of(*after)) {
      return false;
    }
    const auto distance = static_cast<std::int64_t>(-gap_of(*before));
    const auto slope =
        static_cast<std::int64_t>(gap_of(*after) - gap_of(*before));
    add(extrapolate(distance, slope, false));
    if (is_mode) {
      return true;
    }
    add(extrapolate(distance, slope, true));
    // One more passes a test for less or greater.
    add(extrapolate(distance + (distance < 0 ? -1 : 1), slope, false));
    return true;
  };
  std::erase_if(unsolved_, [&](auto& site) { return solve(site, false); });
  if (flip_.extent.size <= kLongestPacked) {
    std::erase_if(modes_, [&](auto& site) { return solve(site, true); });
  }
}

}  // namespace ringside::proxy::compare

#include "harness/kinds/firmware/image/load_address.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <set>
#include <unordered_set>

#include "harness/kinds/firmware/image/headers.h"
#include "harness/kinds/firmware/image/thumb.h"
#include "harness/kinds/firmware/image/vector_table.h"

namespace ringside::image {
namespace {

using proxy::ByteView;
using thumb::word;

// What a pointer counts for an address, by what it would then lead to.
constexpr std::uint8_t kFunction = 6;
constexpr std::uint8_t kAfterJump = 3;  // a leaf function, or a switch's case

/// A lead of this much leaves no doubt: chance seldom gives three functions.
constexpr int kClearLead = 3 * kFunction;
constexpr std::size_t kMostGuesses = 5;

/// LDR from a literal and BX to it, as some vendors' default handlers are.
bool is_trampoline(std::uint32_t first, std::uint32_t second) {
  return first >> 11 == 9 && second == (0x4700 | (first >> 8 & 7) << 3);
}

/// For each halfword, how likely it is that a pointer leads there. Calls are
/// relative, so this does not depend on the load address.
std::vector<std::uint8_t> landing_scores(ByteView bytes) {
  std::vector<std::uint8_t> scores(bytes.size() / 2 + 1);
  for (std::size_t at = 0; at + 2 <= bytes.size(); at += 2) {
    const std::uint32_t first = thumb::halfword(bytes, at);
    const std::uint32_t second = thumb::halfword(bytes, at + 2);
    if (thumb::pushes_lr(bytes.subspan(at)) || first >> 8 == 0xb4 ||
        first == thumb::kBranchToSelf || is_trampoline(first, second)) {
      scores[at / 2] = kFunction;
    } else if (thumb::is_bl(first, second)) {
      const std::uint32_t target = thumb::branch_target(at, first, second);
      if (target < bytes.size()) {
        scores[target / 2] = kFunction;
      }
    }
    if (first == thumb::kBxLr || first >> 8 == 0xbd || first >> 11 == 0x1c ||
        (first & 0xff87) == 0x4700) {
      scores[at / 2 + 1] = std::max(scores[at / 2 + 1], kAfterJump);
    }
  }
  return scores;
}

/// Weighs the addresses that a vector table, and all that follows, may have.
class Ballot {
 public:
  struct Candidate {
    std::uint32_t address;
    int score;
  };

  explicit Ballot(ByteView table)
      : size_(table.size()),
        reset_(word(table, 4) - 1),
        landings_(landing_scores(table)) {
    constexpr std::size_t kEnough = 512;
    bool in_table = true;
    for (std::size_t at = 4; at + 4 <= size_; at += 4) {
      const std::uint32_t value = word(table, at);
      const bool near = thumb::distance(value, reset_) < size_;
      if (near && value % 2 == 1 && pointers_.size() < kEnough) {
        pointers_.insert(value - 1);
      } else if (near && value % 4 == 0) {
        constants_.insert(value);
      }
      // Vendors keep checksums and lengths in the system's reserved vectors.
      in_table &=
          value == 0 || (near && value % 2 == 1) || (at >= 16 && at < 56);
      table_end_ = in_table && near && value % 2 == 1 ? at + 4 : table_end_;
    }
  }

  /// Those that put the reset handler in the file, and are near the best.
  [[nodiscard]] std::vector<Candidate> leaders(std::uint32_t alignment) const {
    std::vector<Candidate> found;
    for (std::uint32_t gap = reset_ % alignment; gap < size_ && gap <= reset_;
         gap += alignment) {
      const std::uint32_t address = reset_ - gap;
      if (gap >= 8 &&
          (address % kTableAlignment == 0 || landings_[gap / 2] != 0 ||
           constants_.contains(address))) {
        found.push_back({address, score(address)});
      }
    }
    std::stable_sort(found.begin(), found.end(), [](Candidate a, Candidate b) {
      return a.score > b.score;
    });
    found.resize(std::min(found.size(), kMostGuesses));
    while (!found.empty() &&
           found.back().score + kClearLead <= found.front().score) {
      found.pop_back();
    }
    return found;
  }

  /// Whether most pointers meet code there, and not just more than elsewhere.
  [[nodiscard]] bool convinces(const Candidate& candidate) const {
    return candidate.score >= 2 * kClearLead + 2 * std::ssize(pointers_);
  }

 private:
  [[nodiscard]] int score(std::uint32_t address) const {
    // Round ones win where too few pointers vote. Code also names its own
    // table, to copy it or to set VTOR.
    int score = std::min(std::countr_zero(address), 16) / 2 +
                (address % kTableAlignment == 0 ? kAfterJump : 0) +
                (address == 0 || constants_.contains(address) ? kFunction : 0);
    for (const std::uint32_t pointer : pointers_) {
      const std::uint32_t at = pointer - address;
      if (at < table_end_ && address != 0) {
        score -= kFunction;  // With flash at 0, it may be just a small number.
      } else if (at < size_) {
        score += landings_[at / 2];
      }
    }
    return score;
  }

  std::size_t size_;
  std::uint32_t reset_;
  std::vector<std::uint8_t> landings_;
  std::size_t table_end_ = 8;
  /// Distinct Thumb pointers that could lead into the binary.
  std::set<std::uint32_t> pointers_;
  std::unordered_set<std::uint32_t> constants_;
};

}  // namespace

std::vector<LoadAddress> guess_load_addresses(ByteView bytes) {
  if (const auto header = find_boot_header(bytes); header && header->address) {
    return {{*header->address}};
  }
  const auto offset = find_table_in_raw(bytes);
  if (!offset) {
    return {};
  }
  const Ballot ballot(bytes.subspan(*offset));
  auto leaders = ballot.leaders(kTableAlignment);
  if (leaders.size() != 1 || !ballot.convinces(leaders.front())) {
    leaders = ballot.leaders(4);
  }
  std::vector<LoadAddress> guesses;
  for (const auto& [address, score] : leaders) {
    // A header that would lie before the start of flash is not part of it.
    constexpr std::uint32_t kFlashAlignment = 512 << 10;
    const auto before = static_cast<std::uint32_t>(*offset);
    guesses.push_back(before > address % kFlashAlignment
                          ? LoadAddress{address, before}
                          : LoadAddress{address - before, 0});
  }
  return guesses;
}

}  // namespace ringside::image

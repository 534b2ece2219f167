#include "harness/kinds/firmware/boot/hints.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace ringside::firmware {
namespace {

constexpr std::size_t kLongestHint = 32;
constexpr std::size_t kMostHints = 10;
/// So soon after a read, a comparison is likely to be about it. Later ones must
/// have enough of its bits to rule out chance.
constexpr std::size_t kSoon = 3;
constexpr std::size_t kTooLate = 400;
constexpr int kTellingBits = 3;

}  // namespace

void Hints::compared(std::uint32_t a, std::uint32_t b) {
  for (; reads_seen_ < attempt_.reads().size(); ++reads_seen_) {
    const Attempt::Read& read = attempt_.reads()[reads_seen_];
    if (read.site == site_ && answers_.size() < kLongestHint) {
      answers_.push_back(read.value & ~0U >> (32 - 8 * read.size));
      since_ = 0;
    }
  }
  if (answers_.empty() || ++since_ > kTooLate || a == b) {
    return;
  }
  for (const auto& [seen, wanted] : {std::pair(a, b), std::pair(b, a)}) {
    match_bytes(seen, wanted);
    match_field(seen, wanted);
  }
}

void Hints::match_field(std::uint32_t seen, std::uint32_t wanted) {
  const int width = std::bit_width(seen | wanted);
  const std::uint32_t field = ~0U >> (32 - width);
  for (std::size_t i = answers_.size(); i-- > 0;) {
    const bool soon = since_ <= kSoon && i + 1 == answers_.size();
    for (int shift = 0; shift + width <= 32; ++shift) {
      const std::uint32_t bits = answers_[i] >> shift;
      // It was masked where it lay, or a field was cut out of it.
      const bool masked = soon && shift == 0 && (seen & ~bits) == 0;
      const bool cut = (bits & field) == seen &&
                       (std::popcount(seen) >= kTellingBits || shift == 0) &&
                       (soon || (width > 4 && shift % 4 == 0));
      if (masked || cut) {
        Hint hint = answers_;
        hint[i] = (hint[i] & ~(seen << shift)) | wanted << shift;
        add(std::move(hint));
      }
    }
  }
}

/// An id that came over a bus is put together from the bytes of several reads.
void Hints::match_bytes(std::uint32_t seen, std::uint32_t wanted) {
  if (seen <= 0xff) {
    return;
  }
  Hint hint = answers_;
  for (; seen != 0; seen >>= 8, wanted >>= 8) {
    const auto from = std::find_if(
        answers_.rbegin(), answers_.rend(),
        [&](std::uint32_t answer) { return ((answer ^ seen) & 0xff) == 0; });
    if (from == answers_.rend()) {
      return;
    }
    hint[answers_.rend() - from - 1] = (*from & ~0xffU) | (wanted & 0xff);
  }
  add(std::move(hint));
}

void Hints::add(Hint hint) {
  if (found_.size() < kMostHints &&
      std::find(found_.begin(), found_.end(), hint) == found_.end()) {
    found_.push_back(std::move(hint));
  }
}

}  // namespace ringside::firmware

#include "harness/worker/mutants.h"

#include <algorithm>
#include <cmath>

namespace ringside::worker {
namespace {

constexpr unsigned kFewestATurn = 32;
/// Enough for a checkpoint at the cut to be placed and to pay for itself.
constexpr unsigned kMutantsACut = 128;
/// One comes with each batch, so this is about a turn's worth.
constexpr std::size_t kMostDonors = 32;

}  // namespace

void Mutants::begin_turn(proxy::ByteView file) {
  parent_ = format_.read_or_empty(file);
  made_ = 0;
  // Each entry gets about the same time, so a few slow ones cannot take it all.
  most_ =
      std::max<std::size_t>(kMostATurn / format_.cost(parent_), kFewestATurn);
  clock_.begin(std::chrono::steady_clock::now());
}

void Mutants::add_donor(proxy::ByteView input) {
  (donors_.size() < kMostDonors ? donors_.emplace_back()
                                : random_.pick(donors_)) =
      proxy::to_bytes(input);
}

bool Mutants::turn_is_over() {
  if (made_ % kFewestATurn == 0 && made_ != 0) {
    const auto worth = mutator_->worth();
    if (clock_.is_up(std::chrono::steady_clock::now(), worth.value_or(1)) ||
        (worth && made_ >= *worth)) {
      most_ = made_;
    }
  }
  return made_ >= most_;
}

std::optional<proxy::Bytes> Mutants::next(bool cuts_pay) {
  if (turn_is_over()) {
    return std::nullopt;
  }
  if (made_++ % kMutantsACut == 0) {
    // Where the next ones leave off sharing a prefix. Mostly late, where one
    // costs least: one cut in nine is in the first half.
    const double share = (1 + random_.below(1024)) / 1024.0;
    keep_ = cuts_pay ? 1 - std::pow(share, 6) : 0;
  }
  proxy::Bytes mutant =
      mutator_->mutate({parent_, random_.pick(donors_), random_, keep_});
  mutant.resize(std::min(mutant.size(), proxy::kMaxInputSize));
  return mutant;
}

}  // namespace ringside::worker

#include "proxy/pci/focus.h"

#include <algorithm>
#include <utility>

namespace ringside::proxy::pci {
namespace {

/// Running so many edges takes less than a restore.
constexpr std::int64_t kLittleWork = 512;

/// The size of a ring or a transfer, which an input has by chance, is paid for
/// by all that descend from it. Returns whether there was one to make small.
bool shrink(std::uint64_t& value) {
  constexpr std::uint64_t kSmall = 15;
  const std::uint64_t old = std::exchange(value, 0);
  for (unsigned shift = 0; shift < 64; shift += 16) {
    value |= std::min(old >> shift & 0xffff, kSmall) << shift;
  }
  return value != old;
}

}  // namespace

void Focus::begin(ByteView input) {
  key_ = std::hash<std::string_view>()(as_text(input));
  const auto known = results_.find(key_);
  result_ = known != results_.end() ? known->second : to_bytes(input);
  stage_ = known != results_.end() || edges_ == nullptr ? Stage::kDone
                                                        : Stage::kBegun;
}

Bytes Focus::ask_about(const Steps& steps) {
  edges_->count = 0;
  edges_->is_wanted = true;
  return encode(steps);
}

void Focus::find_news() {
  news_.clear();
  for (std::uint32_t edge = 0; edge < edges_->count; ++edge) {
    if (edges_->ran[edge] != 0 && !seen_[edge]) {
      seen_[edge] = true;
      news_.push_back(edge);
    }
  }
}

void Focus::judge_trial() {
  const bool has_news = std::ranges::all_of(news_, [this](std::uint32_t edge) {
    return edge < edges_->count && edges_->ran[edge] != 0;
  });
  // A large value is worth keeping for what it may overflow, if it is free.
  const bool pays =
      trial_.size() < steps_.size() || edges_->work < work_ - work_ / 4;
  if (has_news && pays) {
    steps_ = trial_;
    work_ = edges_->work;
  }
}

/// Each step is left out, from the last. Then each value is made small.
bool Focus::make_trial() {
  trial_ = steps_;
  if (untried_ != 0) {
    trial_.erase(trial_.begin() + static_cast<std::ptrdiff_t>(--untried_));
    return true;
  }
  while (!news_.empty() && work_ > kLittleWork && shrunk_ < steps_.size()) {
    Step& step = trial_[shrunk_++];
    if (step.action == Action::kWrite && shrink(step.value)) {
      return true;
    }
  }
  return false;
}

std::optional<Bytes> Focus::take_trial() {
  if (stage_ == Stage::kDone) {
    return std::nullopt;
  }
  if (stage_ == Stage::kBegun) {
    stage_ = Stage::kMeasured;
    steps_ = decode(result_);
    return ask_about(steps_);
  }
  if (stage_ == Stage::kMeasured) {
    find_news();
    untried_ = news_.empty() ? 0 : steps_.size();
    shrunk_ = 0;
    work_ = edges_->work;
  } else {
    judge_trial();
  }
  if (!make_trial()) {
    stage_ = Stage::kDone;
    edges_->is_wanted = false;
    result_ = results_[key_] = encode(steps_);
    return std::nullopt;
  }
  stage_ = Stage::kTried;
  return ask_about(trial_);
}

}  // namespace ringside::proxy::pci

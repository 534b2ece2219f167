#include "proxy/pci/focus.h"

#include <algorithm>
#include <utility>

namespace ringside::proxy::pci {
namespace {

/// Running so many edges takes less than a restore.
constexpr std::int64_t kLittleWork = 512;

/// The size of a ring or a transfer, which an input has by chance, is paid for
/// by all that descend from it. Returns whether there was one to make small.
bool shrink(std::uint64_t& value, std::uint64_t small) {
  const std::uint64_t old = std::exchange(value, 0);
  for (unsigned shift = 0; shift < 64; shift += 16) {
    value |= std::min(old >> shift & 0xffff, small) << shift;
  }
  return value != old;
}

std::size_t count_answers(const Steps& steps) {
  std::size_t count = 0;
  for (const Step& step : steps) {
    count += step.answers.size();
  }
  return count;
}

void erase_answer(Steps& steps, std::size_t index) {
  for (Step& step : steps) {
    if (index < step.answers.size()) {
      step.answers.erase(step.answers.begin() +
                         static_cast<std::ptrdiff_t>(index));
      return;
    }
    index -= step.answers.size();
  }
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
  // But the requests that are added later must fit behind a doorbell's.
  const bool is_doorbell = shrunk_ != 0 && shrunk_ % 2 == 0;
  const bool pays = trial_.size() < steps_.size() ||
                    count_answers(trial_) < count_answers(steps_) ||
                    edges_->work < work_ - (is_doorbell ? 0 : work_ / 4);
  if (has_news && pays) {
    steps_ = trial_;
    work_ = edges_->work;
  }
}

/// Each step is left out, from the last, and then each answer. That brings a
/// ring's one telling request to its front, so that a doorbell can be made
/// small like any other value.
bool Focus::make_trial() {
  constexpr std::uint64_t kSmall = 15;
  trial_ = steps_;
  if (news_.empty()) {
    return false;
  }
  if (untried_ != 0) {
    trial_.erase(trial_.begin() + static_cast<std::ptrdiff_t>(--untried_));
    return true;
  }
  untried_answers_ = untried_answers_.value_or(count_answers(steps_));
  if (*untried_answers_ != 0) {
    erase_answer(trial_, --*untried_answers_);
    return true;
  }
  while (shrunk_ < 2 * steps_.size()) {
    Step& step = trial_[shrunk_ / 2];
    const bool is_second = shrunk_++ % 2 != 0;
    if (step.action == Action::kWrite &&
        (is_second ? !step.answers.empty() && shrink(step.value, 1)
                   : work_ > kLittleWork && shrink(step.value, kSmall))) {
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
    untried_ = steps_.size();
    untried_answers_.reset();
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

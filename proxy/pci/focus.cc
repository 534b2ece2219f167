#include "proxy/pci/focus.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "proxy/pci/plain.h"

namespace ringside::proxy::pci {
namespace {

/// Running so many edges takes less than a restore.
constexpr std::int64_t kLittleWork = 512;
/// An entry's time counts against it from this many times the usual.
constexpr double kSlowish = 3;
/// So many of the latest entries decide what is usual.
constexpr std::size_t kMemory = 256;
constexpr std::size_t kModesToTry = 48;

/// The size of a ring or a transfer, which an input has by chance, is paid for
/// by all that descend from it. Returns whether there was one to make small.
bool shrink(Step& step, std::uint64_t small) {
  if (step.action != Action::kWrite) {
    return false;
  }
  const std::uint64_t old = std::exchange(step.value, 0);
  for (unsigned shift = 0; shift < 64; shift += 16) {
    step.value |= std::min(old >> shift & 0xffff, small) << shift;
  }
  return step.value != old;
}

bool change_mode(Step& step, Random& random) {
  constexpr unsigned kBits = 4;
  const std::uint64_t shift = kBits * random.below(8 / kBits * step.size);
  step.value ^= (1 + random.below((1U << kBits) - 1)) << shift;
  return step.action == Action::kWrite && step.answers.empty();
}

std::size_t hash_of(ByteView bytes) {
  return std::hash<std::string_view>()(as_text(bytes));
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
  key_ = hash_of(input);
  const auto known = results_.find(key_);
  result_ = known != results_.end() ? known->second
                                    : Result{to_bytes(input), to_bytes(input)};
  stage_ = known != results_.end() || edges_ == nullptr ? Stage::kDone
                                                        : Stage::kBegun;
  untried_ = 0;
  seconds_ = INFINITY;
  state_.reset();
}

void Focus::find_news() {
  news_.clear();
  for (std::uint32_t edge = 0; edge < edges_->count; ++edge) {
    if (edges_->ran[edge] != 0 && !seen_[edge]) {
      seen_[edge] = true;
      news_.push_back(edge);
    }
  }
  work_ = edges_->work;
}

void Focus::judge_trial() {
  const bool has_news = std::ranges::all_of(news_, [this](std::uint32_t edge) {
    return edge < edges_->count && edges_->ran[edge] != 0;
  });
  // A large value is worth keeping for what it may overflow, if it is free.
  // But the requests that are added later must fit behind a doorbell's.
  const bool pays = stage_ == Stage::kValues ? edges_->work < work_ - work_ / 4
                    : stage_ == Stage::kDoorbells ? edges_->work < work_
                                                  : true;
  if (has_news && pays) {
    steps_ = trial_;
    work_ = edges_->work;
  }
}

void Focus::find_state() {
  const std::size_t edges = hash_of({edges_->ran.data(), edges_->count});
  news_.clear();
  if (states_.has(edges)) {
    return;
  }
  state_ = edges;
  steps_ = trial_;
  for (std::uint32_t edge = 0; edge < edges_->count; ++edge) {
    if (edges_->ran[edge] != 0) {
      news_.push_back(edge);
    }
  }
}

std::size_t Focus::count_trials() const {
  const std::size_t steps = news_.empty() ? 0 : steps_.size();
  switch (stage_) {
    case Stage::kWhole:
      return 1;
    case Stage::kAnswers:
      return steps != 0 ? count_answers(steps_) : 0;
    case Stage::kTime:
      return 2;
    case Stage::kState:
      return steps > 1 ? 1 : 0;
    case Stage::kPlainPiece:
    case Stage::kPlainState:
      return steps != 0 ? count_ways_to_be_plainer(steps_) : 0;
    case Stage::kModes:
      return steps > 1 ? kModesToTry : 0;
    case Stage::kDone:
      return 0;
    default:
      return steps;
  }
}

bool Focus::make_trial(std::size_t index, const Values& values,
                       Random& random) {
  constexpr std::uint64_t kSmall = 15;
  trial_ = steps_;
  switch (stage_) {
    case Stage::kSteps:
      trial_.erase(trial_.begin() + static_cast<std::ptrdiff_t>(index));
      return true;
    case Stage::kAnswers:
      erase_answer(trial_, index);
      return true;
    case Stage::kValues:
      return work_ > kLittleWork && shrink(trial_[index], kSmall);
    case Stage::kDoorbells:
      return !trial_[index].answers.empty() && shrink(trial_[index], 1);
    case Stage::kModes:
      return change_mode(trial_[random.below(trial_.size() - 1)], random);
    case Stage::kState:
      trial_.pop_back();
      return true;
    case Stage::kPlainPiece:
    case Stage::kPlainState:
      return make_plainer(trial_, index, values, random);
    default:
      return true;
  }
}

void Focus::learn_from_trial() {
  switch (stage_) {
    case Stage::kBegun:
      steps_ = decode(result_.input);
      break;
    case Stage::kWhole:
      find_news();
      break;
    case Stage::kTime:
      seconds_ =
          std::min(seconds_, std::chrono::duration<double>(
                                 std::chrono::steady_clock::now() - asked_)
                                 .count());
      break;
    case Stage::kState:
      find_state();
      break;
    default:
      judge_trial();
  }
}

void Focus::leave_stage() {
  if (stage_ == Stage::kTime) {
    const double taken = std::log(seconds_);
    usual_ += (taken - usual_) /
              static_cast<double>(std::min(results_.size() + 1, kMemory));
    result_.input = encode(steps_);
    result_.cost = std::max(std::exp(taken - usual_) / kSlowish, 1.0);
  } else if (stage_ == Stage::kPlainPiece) {
    result_.piece = encode(steps_);
    results_[key_] = result_;
  } else if (stage_ == Stage::kModes) {
    result_.variant = encode(std::exchange(steps_, decode(result_.piece)));
  } else if (stage_ == Stage::kPlainState && state_) {
    states_.add(steps_, *state_, result_.cost);
  }
  stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
  untried_ = count_trials();
}

std::optional<Bytes> Focus::take_trial(const Values& values, Random& random) {
  if (stage_ == Stage::kDone) {
    return std::nullopt;
  }
  learn_from_trial();
  while (stage_ != Stage::kDone) {
    if (untried_ == 0) {
      leave_stage();
    } else if (make_trial(--untried_, values, random)) {
      edges_->count = 0;
      edges_->is_wanted = true;
      asked_ = std::chrono::steady_clock::now();
      return encode(trial_);
    }
  }
  edges_->is_wanted = false;
  return std::nullopt;
}

}  // namespace ringside::proxy::pci

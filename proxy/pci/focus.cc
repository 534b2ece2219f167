#include "proxy/pci/focus.h"

#include <algorithm>

namespace ringside::proxy::pci {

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
  } else if (std::ranges::all_of(news_, [this](std::uint32_t edge) {
               return edge < edges_->count && edges_->ran[edge] != 0;
             })) {
    steps_ = trial_;
  }
  if (untried_ == 0) {
    stage_ = Stage::kDone;
    edges_->is_wanted = false;
    result_ = results_[key_] = encode(steps_);
    return std::nullopt;
  }
  stage_ = Stage::kTried;
  trial_ = steps_;
  trial_.erase(trial_.begin() + static_cast<std::ptrdiff_t>(--untried_));
  return ask_about(trial_);
}

}  // namespace ringside::proxy::pci

#include "proxy/pci/states.h"

#include <algorithm>

namespace ringside::proxy::pci {
namespace {

/// Past this, a newcomer displaces the one that has had the most.
constexpr std::size_t kMostStates = 1024;
/// So many in a row share a prefix, and the search for the next.
constexpr unsigned kMutationsInARow = 32;

}  // namespace

void States::add(Steps steps, std::size_t edges, double cost) {
  seen_.insert(edges);
  if (std::ranges::any_of(steps, &HostEvent::is_costly, &Step::event)) {
    return;
  }
  const auto requests = std::ranges::count_if(
      steps, [](const Step& step) { return !step.answers.empty(); });
  const double share = (1 + 4 * std::min<double>(requests, 4)) / cost;
  (states_.size() < kMostStates
       ? states_.emplace_back()
       : *std::ranges::max_element(states_, {}, &State::taken)) = {
      std::move(steps), share};
}

const Steps& States::take() {
  if (taken_++ % kMutationsInARow == 0) {
    const auto progress = [](const State& state) {
      return static_cast<double>(state.taken) / state.share;
    };
    current_ =
        std::ranges::min_element(states_, {}, progress) - states_.begin();
  }
  ++states_[current_].taken;
  return states_[current_].steps;
}

}  // namespace ringside::proxy::pci

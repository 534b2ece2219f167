#include "proxy/pci/pieces.h"

#include <algorithm>
#include <cmath>

namespace ringside::proxy::pci {
namespace {

/// Of stored inputs. Past this it starts afresh.
constexpr std::size_t kMostBytes = std::size_t{2} << 20;
/// Longer reads are mostly served by a pattern.
constexpr std::size_t kLongestRequest = 32;
constexpr unsigned kTries = 8;

}  // namespace

void Pieces::add(ByteView input, double cost) {
  if (bytes_ > kMostBytes) {
    *this = {};
  }
  if (seen_.insert(std::hash<std::string_view>()(as_text(input))).second) {
    bytes_ += input.size();
    Steps steps = decode(input);
    std::erase_if(steps, [](auto& step) { return step.event.is_costly(); });
    if (!steps.empty()) {
      if (steps.back().is_access() && !steps.back().answers.empty() &&
          cost < 2) {
        requests_[steps.back().at].push_back(inputs_.size());
      }
      inputs_.push_back(std::move(steps));
      costs_.push_back(cost);
    }
  }
}

/// The later ones were harder to find.
const Steps& Pieces::choose_input(Random& random) const {
  std::size_t index = 0;
  for (unsigned i = 0; i < kTries; ++i) {
    index = random.below(inputs_.size());
    index = std::max(index, random.below(inputs_.size()) * random.below(2));
    if (random.one_in(std::llround(costs_[index]))) {
      break;
    }
  }
  return inputs_[index];
}

std::span<const Step> Pieces::run(Random& random) const {
  if (inputs_.empty()) {
    return {};
  }
  const std::span<const Step> from = choose_input(random);
  const std::size_t size =
      random.one_in(5) ? from.size()
      : random.one_in(2)
          ? 1
          : 1 + random.below(std::min<std::size_t>(from.size(), 4));
  return random.one_in(4)
             ? from.subspan(random.below(from.size() - size + 1), size)
             : from.last(size);
}

std::span<const Step> Pieces::whole(Random& random) const {
  return inputs_.empty() ? std::span<const Step>() : choose_input(random);
}

const Step* Pieces::request(Register at, Random& random) const {
  const auto found = requests_.find(at);
  return found != requests_.end() ? &inputs_[random.pick(found->second)].back()
                                  : nullptr;
}

const Answer* Pieces::answer(std::size_t size, Random& random) const {
  std::vector<const Answer*> found;
  for (unsigned i = 0; i < kTries && found.empty() && !inputs_.empty(); ++i) {
    for (const Step& step : choose_input(random)) {
      for (const Answer& answer : step.answers) {
        if (answer.any ? size > kLongestRequest : answer.data.size() == size) {
          found.push_back(&answer);
        }
      }
    }
  }
  return found.empty()      ? nullptr
         : random.one_in(2) ? found.back()
                            : random.pick(found);
}

}  // namespace ringside::proxy::pci

#include "proxy/pci/plain.h"

#include <algorithm>

namespace ringside::proxy::pci {
namespace {

constexpr std::size_t kWord = 8;
constexpr std::size_t kMostWords = 32;
constexpr std::uint8_t kLargestName = 64;

/// Of the answers, with the last step's first. Empty if there are too few.
std::span<std::uint8_t> word_of(Steps& steps, std::size_t index) {
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    for (Answer& answer : step->answers) {
      if (index < answer.data.size() / kWord) {
        return std::span(answer.data).subspan(index * kWord, kWord);
      }
      index -= answer.data.size() / kWord;
    }
  }
  return {};
}

}  // namespace

std::size_t count_ways_to_be_plainer(const Steps& steps) {
  std::size_t words = 0;
  for (const Step& step : steps) {
    for (const Answer& answer : step.answers) {
      words += answer.data.size() / kWord;
    }
  }
  return std::min(words, kMostWords) * (kWord + 1);
}

/// Ways are tried from the last, so each word comes before its bytes.
bool make_plainer(Steps& steps, std::size_t way, const Values& values,
                  Random& random) {
  const std::span<std::uint8_t> word = word_of(steps, way / (kWord + 1));
  const std::size_t byte = way % (kWord + 1);
  if (word.empty()) {
    return false;
  }
  if (byte == kWord) {
    const bool is_junk = load_le(word) > UINT32_MAX;
    store_le(word, values.pointer_to_ram(random));
    return is_junk;
  }
  const bool is_name = word[byte] > 1 && word[byte] <= kLargestName &&
                       !values.in_low_ram(load_le(word));
  word[byte] = 1;
  return is_name;
}

}  // namespace ringside::proxy::pci

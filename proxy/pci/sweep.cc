#include "proxy/pci/sweep.h"

#include <algorithm>

namespace ringside::proxy::pci {
namespace {

constexpr std::size_t kField = 4;
/// Each from the end of the entry.
constexpr std::size_t kMostFields = 24;
constexpr std::size_t kMostRegisters = 12;
constexpr std::size_t kMostOfAnAnswer = 64;

}  // namespace

void Sweep::begin(Steps steps, const Values& values, Random& random) {
  steps_ = std::move(steps);
  changes_.clear();
  plan_registers();
  plan_answers(values, random);
}

void Sweep::plan_registers() {
  std::size_t left = kMostRegisters;
  for (std::size_t i = steps_.size(); i-- > 0 && left > 0;) {
    const Step& step = steps_[i];
    if (step.action != Action::kWrite) {
      continue;
    }
    --left;
    const std::uint64_t ones = UINT64_MAX >> (64 - 8 * step.size);
    for (const std::uint64_t value :
         {(step.value + 2) & ones, ones - ones / 2, ones, 0UL}) {
      if (value != step.value) {
        changes_.push_back({i, std::nullopt, 0, step.size, value});
      }
    }
  }
}

void Sweep::plan_answers(const Values& values, Random& random) {
  const auto last = std::find_if(steps_.rbegin(), steps_.rend(),
                                 [](auto& s) { return !s.answers.empty(); });
  if (last == steps_.rend()) {
    return;
  }
  const std::size_t step = steps_.rend() - last - 1;
  std::size_t left = kMostFields;
  for (std::size_t i = last->answers.size(); i-- > 0;) {
    const ByteView data = last->answers[i].data;
    const std::size_t end = std::min(data.size(), kMostOfAnAnswer);
    const auto plan = [&](std::size_t at, std::size_t size,
                          std::uint64_t value) {
      if (at + size <= end && load_le(data.subspan(at, size)) != value) {
        changes_.push_back({step, i, at, size, value});
      }
    };
    for (std::size_t at = 0; at < end && left > 0; at += kField, --left) {
      for (const std::uint64_t value : {UINT32_MAX, 3U, 2U, 1U, 0U}) {
        plan(at, kField, value);
      }
      plan(at, kField / 2, 0);
      plan(at + kField / 2, kField / 2, 0);
      if (at % (2 * kField) == 0) {
        plan(at, 2 * kField, 0);
        plan(at, 2 * kField, values.pointer_to_ram(random));
      }
    }
  }
}

std::optional<Steps> Sweep::take() {
  if (changes_.empty()) {
    return std::nullopt;
  }
  const Change change = changes_.back();
  changes_.pop_back();
  Steps steps = steps_;
  Step& step = steps[change.step];
  if (change.answer) {
    store_le(std::span(step.answers[*change.answer].data)
                 .subspan(change.offset, change.size),
             change.value);
  } else {
    step.value = change.value;
  }
  // What the value has set up may only be used once a timer runs.
  steps.push_back({.action = Action::kWait});
  return steps;
}

}  // namespace ringside::proxy::pci

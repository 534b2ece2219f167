#include "proxy/recording/mutator.h"

#include <algorithm>

namespace ringside::proxy::recording {
namespace {

constexpr std::size_t kMostSteps = 512;
constexpr std::size_t kNewBlocks = 16;

class Mutator {
 public:
  Mutator(Plan& plan, const Events& other, const KnownBlocks* blocks,
          Random& random)
      : steps_(plan.steps), other_(other), blocks_(blocks), random_(random) {
    for (const Event& event : plan.head) {
      channels_.note(event);
    }
  }

  void mutate() {
    // Each address has code translated anew, which takes as long as all the
    // rest.
    std::erase_if(steps_, [&](const Event& step) {
      return step.as<Interrupt>() && step.as<Interrupt>()->place.pc != 0 &&
             !random_.one_in(4);
    });
    constexpr void (Mutator::* kWays[])() = {
        &Mutator::change_value,  &Mutator::change_value,
        &Mutator::shape_values,  &Mutator::shape_values,
        &Mutator::add_interrupt, &Mutator::add_interrupt,
        &Mutator::retime,        &Mutator::reorder,
        &Mutator::repeat,        &Mutator::cut,
        &Mutator::splice,        &Mutator::add_cycle,
        &Mutator::add_episode,   &Mutator::add_episode};
    for (auto count = 1 + random_.below(1 + random_.below(4)); count-- > 0;) {
      (this->*random_.pick(kWays))();
    }
    for (Event& step : steps_) {
      if (auto* reading = step.as<Reading>()) {
        reading->value = limited(reading->channel, reading->value);
      }
    }
  }

 private:
  using Span = std::pair<std::size_t, std::size_t>;

  /// As likely to have few digits as many.
  std::int64_t magnitude(unsigned bits) {
    return random_.below(std::uint64_t{2} << random_.below(bits));
  }
  std::int64_t nudge(unsigned bits) {
    return (1 + magnitude(bits)) * (random_.one_in(2) ? 1 : -1);
  }

  [[nodiscard]] std::pair<std::int64_t, std::int64_t> limits(
      std::uint8_t sensor) const {
    const Channel* channel = channels_.find(Role::kSensor, sensor);
    return channel != nullptr && channel->least < channel->most
               ? std::pair(channel->least, channel->most)
               : std::pair(INT32_MIN, INT32_MAX);
  }
  [[nodiscard]] std::int32_t limited(std::uint8_t sensor,
                                     std::int64_t value) const {
    const auto [least, most] = limits(sensor);
    return std::clamp(value, least, most);
  }

  std::int32_t new_value(const Reading& reading) {
    const auto [least, most] = limits(reading.channel);
    const std::int64_t choices[] = {
        reading.value + nudge(8),
        least + static_cast<std::int64_t>(random_.below(most - least + 1)),
        least + magnitude(6),
        most - magnitude(6),
        nudge(16),
        static_cast<std::int32_t>(random_.vary(reading.value, 32))};
    return limited(reading.channel, random_.pick(choices));
  }

  /// The index of a step of that kind, or past the end.
  template <typename Kind>
  std::size_t any() {
    std::size_t chosen = steps_.size();
    for (std::size_t at = 0, seen = 0; at < steps_.size(); ++at) {
      chosen = steps_[at].as<Kind>() && random_.one_in(++seen) ? at : chosen;
    }
    return chosen;
  }

  /// Mostly just before a sleep, so that whole cycles stay together.
  std::size_t boundary(const Events& steps) {
    std::size_t at = random_.below(steps.size() + 1);
    for (const bool whole = !random_.one_in(8);
         whole && at < steps.size() && !steps[at].wakes();) {
      ++at;
    }
    return at;
  }
  Span stretch(const Events& steps) {
    return std::minmax({boundary(steps), boundary(steps)});
  }

  void insert(std::size_t at, Events more) {
    if (steps_.size() + more.size() > kMostSteps) {
      return;
    }
    if (more.size() == 1 && at > 0) {
      more.front().microseconds = steps_[at - 1].microseconds;
    }
    steps_.insert(steps_.begin() + at, more.begin(), more.end());
  }

  Place new_place() {
    const std::size_t known =
        blocks_ ? std::min<std::size_t>(blocks_->count, KnownBlocks::kMost) : 0;
    if (known > 0 && random_.one_in(2)) {
      const std::size_t among =
          random_.one_in(2) ? known : std::min(known, kNewBlocks);
      const auto block = blocks_->blocks[known - 1 - random_.below(among)];
      const std::uint32_t offset =
          random_.one_in(2) ? random_.below(block.size) & ~1U : 0;
      return {.pc = block.address + offset};
    }
    if (random_.one_in(4)) {
      return {};
    }
    return {.progress = static_cast<std::int32_t>(magnitude(12)),
            .blocks = static_cast<std::uint32_t>(magnitude(10))};
  }

  void change_value() {
    if (const std::size_t at = any<Reading>(); at < steps_.size()) {
      steps_[at].as<Reading>()->value = new_value(*steps_[at].as<Reading>());
    }
  }

  /// Readings of one sensor, from `first` on, become a level, a ramp or a
  /// zigzag.
  void shape(std::size_t first, Reading next, std::int64_t count) {
    next.value = random_.one_in(2) ? new_value(next) : next.value;
    std::int64_t step = random_.one_in(2) ? 0 : nudge(9);
    const bool zigzag = random_.one_in(8);
    for (std::size_t at = first; at < steps_.size() && count > 0; ++at) {
      if (auto* reading = steps_[at].as<Reading>();
          reading != nullptr && reading->channel == next.channel) {
        *reading = next;
        next.value = limited(next.channel, next.value + step);
        step = zigzag ? -step : step;
        --count;
      }
    }
  }

  void shape_values() {
    if (const std::size_t at = any<Reading>(); at < steps_.size()) {
      shape(at, *steps_[at].as<Reading>(), 2 + magnitude(5));
    }
  }

  /// What happens around a device moves several sensors at once, for a while.
  void add_episode() {
    if (any<Reading>() == steps_.size()) {
      add_cycle();
    }
    const auto reading = steps_.begin() + any<Reading>();
    const auto wakes = std::mem_fn(&Event::wakes);
    const auto wake =
        std::find_if(std::reverse_iterator(reading), steps_.rend(), wakes);
    if (reading == steps_.end() || wake == steps_.rend()) {
      return;
    }
    const Events cycle(wake.base() - 1,
                       std::find_if(reading, steps_.end(), wakes));
    const std::size_t at = boundary(steps_);
    const std::int64_t length = 2 + magnitude(4);
    for (std::int64_t i = 0; i < length; ++i) {
      insert(at, cycle);
    }
    for (const Event& step : cycle) {
      if (const auto* first = step.as<Reading>()) {
        shape(at, *first, length);
      }
    }
  }

  std::optional<std::uint8_t> any_exception() {
    const std::vector<Channel> declared = channels_.all(Role::kInterrupt);
    const std::size_t at = any<Interrupt>();
    return !declared.empty() ? std::optional(random_.pick(declared).number)
           : at < steps_.size()
               ? std::optional(steps_[at].as<Interrupt>()->exception)
               : std::nullopt;
  }

  void add_interrupt() {
    // A trimmed input ends where it does what it was kept for.
    const std::size_t at = random_.one_in(2) ? steps_.size() : boundary(steps_);
    if (const auto exception = any_exception()) {
      insert(at, {{0, Interrupt{*exception, new_place()}}});
    }
  }

  /// A wake-up and a reading of each sensor.
  void add_cycle() {
    std::size_t at = boundary(steps_);
    if (const auto exception = any_exception()) {
      insert(at++, {{0, Interrupt{*exception}}});
    }
    for (const Channel& sensor : channels_.all(Role::kSensor)) {
      insert(std::min(at++, steps_.size()),
             {{0, Reading{sensor.number, new_value({sensor.number})}}});
    }
  }

  void retime() {
    const std::size_t at = any<Interrupt>();
    if (at == steps_.size()) {
      return;
    }
    Place& place = steps_[at].as<Interrupt>()->place;
    if (place.asleep() || random_.one_in(2)) {
      place = new_place();
    } else if (place.pc == 0 && random_.one_in(2)) {
      place.blocks = std::max<std::int64_t>(place.blocks + nudge(5), 0);
    } else {
      place.progress =
          std::max<std::int64_t>(place.progress.value_or(0) + nudge(6), 0);
      place.registers = 0;
    }
  }

  void reorder() {
    if (const std::size_t at = any<Interrupt>(); at < steps_.size()) {
      const Event moved = steps_[at];
      steps_.erase(steps_.begin() + at);
      if (!random_.one_in(4)) {
        insert(boundary(steps_), {moved});
      }
    }
  }

  void repeat() {
    const auto [first, last] = stretch(steps_);
    insert(last, {steps_.begin() + first, steps_.begin() + last});
  }

  void cut() {
    const auto [first, last] = stretch(steps_);
    steps_.erase(steps_.begin() + first, steps_.begin() + last);
  }

  void splice() {
    const auto [first, last] = stretch(other_);
    insert(boundary(steps_), {other_.begin() + first, other_.begin() + last});
  }

  Events& steps_;
  const Events& other_;
  const KnownBlocks* blocks_;
  Random& random_;
  Channels channels_;
};

}  // namespace

void mutate(Plan& plan, const Events& other, const KnownBlocks* blocks,
            Random& random) {
  Mutator(plan, other, blocks, random).mutate();
}

}  // namespace ringside::proxy::recording

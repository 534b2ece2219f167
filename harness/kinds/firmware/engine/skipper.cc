// What this does is part of the meaning of inputs that are not plain.

#include "harness/kinds/firmware/engine/skipper.h"

#include <algorithm>

namespace ringside::firmware {
namespace {

using proxy::firmware::Event;
using Value = Skipper::Value;
using Round = Skipper::Round;

/// Blocks with no input before a loop is looked at, at first and at most.
constexpr std::uint32_t kFirstGap = 1024;
constexpr std::uint32_t kLongestGap = 32 * 1024;
constexpr std::uint32_t kMostMisses = 5;
constexpr std::uint32_t kGapAfterSkip = 128;
constexpr std::uint32_t kLongestLoop = 64;
constexpr std::uint32_t kLongestWatch = 4096;
/// How long the interrupted code runs between two ticks.
constexpr std::uint32_t kBlocksBetweenTicks = 32;
constexpr std::uint32_t kMostRounds = 8;
constexpr std::uint32_t kFirstGuess = 8;
constexpr std::uint32_t kLargestGuess = 4096;
/// A short loop is as fast to run, and less likely to be a delay.
constexpr std::uint32_t kFewestRoundsSkipped = 256;
constexpr std::uint32_t kNever = 0x8000'0000;

/// How a value changes, over three rounds.
struct Trend {
  std::uint32_t last;
  std::uint32_t step;
  bool steady;

  Trend(std::uint32_t first, std::uint32_t second, std::uint32_t third,
        std::uint32_t mask = ~0U)
      : last(third),
        step(third - second),
        steady(((second - first - step) & mask) == 0) {}

  /// The rounds before it reaches 0, or passes the `mask` that it wraps at.
  [[nodiscard]] std::uint32_t rounds_to_zero(std::uint32_t mask = ~0U) const {
    const bool falls = step >= kNever;
    const std::uint32_t distance = (falls ? last : -last) & mask;
    return step == 0 || distance >= kNever ? kNever
                                           : distance / (falls ? -step : step);
  }
};

std::uint32_t mask_of(const Value& store) {
  return ~0U >> (32 - 8 * (store.where >> 32));
}

Trend difference(const Value& x, const Value& y, const Value& z) {
  return {x.a - x.b, y.a - y.b, z.a - z.b};
}

/// The rounds until the interrupted code's nearest comparison turns.
std::uint32_t rounds_waited_for(const std::vector<Round>& rounds) {
  std::uint32_t bound = kNever;
  for (const Value& third : rounds[2].waits) {
    const auto in = [&](const Round& round) {
      return std::find_if(round.waits.begin(), round.waits.end(),
                          [&](auto& v) { return v.where == third.where; });
    };
    if (in(rounds[0]) != rounds[0].waits.end() &&
        in(rounds[1]) != rounds[1].waits.end()) {
      const Trend trend = difference(*in(rounds[0]), *in(rounds[1]), third);
      bound = trend.steady ? std::min(bound, trend.rounds_to_zero()) : bound;
    }
  }
  return bound;
}

}  // namespace

void Skipper::begin() {
  restore({.next_look = core_.qemu().progress().blocks + kFirstGap,
           .gap = kFirstGap,
           .guess = kFirstGuess});
}

void Skipper::restore(const State& state) {
  state_ = state;
  core_.trace(*this, busy());
}

std::optional<std::uint64_t> Skipper::slice() const {
  const std::uint64_t now = core_.qemu().progress().blocks;
  return state_.watching == Watching::kHandler ? kBlocksBetweenTicks
         : state_.watching == Watching::kLoop  ? 4 * kLongestLoop
         : state_.next_look > now ? std::optional(state_.next_look - now)
                                  : std::nullopt;
}

void Skipper::watch(Watching what, std::uint32_t head, std::uint32_t wanted) {
  state_.watching = what;
  state_.began = core_.qemu().progress().blocks;
  state_.head = head;
  state_.wanted = wanted;
  state_.blocks = state_.rounds_seen = 0;
  state_.in_handler = state_.finished = state_.skipped = state_.guessed = false;
  drop_rounds(state_.rounds.size());
  core_.trace(*this, true);
}

void Skipper::repeat(std::uint16_t exception, std::uint32_t times) {
  watch(Watching::kHandler, exception, times);
}

bool Skipper::watch_ticks() {
  if (!core_.qemu().systick_interrupts() || core_.exception() != 0) {
    return false;
  }
  watch(Watching::kHandler, Event::kSysTick, 0);
  core_.qemu().raise(Event::kSysTick);
  return true;
}

bool Skipper::stop_watching() {
  const Watching was = std::exchange(state_.watching, Watching::kNothing);
  drop_rounds(state_.rounds.size());
  core_.trace(*this, false);
  if (was == Watching::kLoop && !state_.skipped &&
      state_.data_reads == core_.feed().counts().data_reads &&
      !core_.qemu().interrupts_masked() && watch_ticks()) {
    return true;
  }
  if (state_.wanted == 0) {
    state_.misses = state_.skipped && !state_.guessed
                        ? 0
                        : std::min(state_.misses + 1, kMostMisses);
  }
  state_.gap =
      state_.skipped ? kFirstGap : std::min(2 * state_.gap, kLongestGap);
  state_.next_look =
      core_.qemu().progress().blocks + (state_.skipped && was == Watching::kLoop
                                            ? kGapAfterSkip
                                            : kFirstGap << state_.misses);
  state_.waits = 0;
  return state_.skipped;
}

bool Skipper::tend(bool waiting) {
  const std::uint64_t now = core_.qemu().progress().blocks;
  if (busy()) {
    if (state_.finished || now - state_.began >= kLongestWatch ||
        (waiting && state_.watching == Watching::kLoop)) {
      return stop_watching();
    }
    if (state_.watching == Watching::kHandler && core_.exception() == 0 &&
        (waiting || state_.blocks >= kBlocksBetweenTicks)) {
      core_.qemu().raise(state_.head);
    }
    return false;
  }
  if (const std::uint64_t reads = core_.feed().counts().data_reads;
      std::exchange(state_.data_reads, reads) != reads) {
    state_.next_look = now + (kFirstGap << state_.misses / 2);
    state_.gap = kFirstGap;
    state_.waits = 0;
    state_.guess = kFirstGuess;
  } else if (waiting) {
    // A handler that has not been steady is tried less and less often.
    return ++state_.waits > state_.gap / kFirstGap && watch_ticks();
  } else if (now >= state_.next_look) {
    watch(Watching::kLoop, 0, 0);
  }
  return false;
}

void Skipper::finish() {
  state_.finished = true;
  core_.qemu().pause();
}

Round* Skipper::current() {
  return state_.finished || state_.rounds.empty() ? nullptr
                                                  : &state_.rounds.back();
}

bool Skipper::try_to_skip() {
  const std::vector<Round>& rounds = state_.rounds;
  const Round& x = rounds[0];
  const Round& y = rounds[1];
  const Round& z = rounds[2];
  const auto alike = [&](const Round& other) {
    return other.path == z.path && other.stores.size() == z.stores.size() &&
           other.comparisons.size() == z.comparisons.size();
  };
  if (!alike(x) || !alike(y)) {
    return false;
  }
  const bool loop = state_.watching == Watching::kLoop;
  std::uint32_t bound = kNever;
  bool steady = true;
  const auto limit = [&](const Trend& trend, std::uint32_t mask) {
    steady &= trend.steady;
    bound = std::min(bound, trend.rounds_to_zero(mask));
  };
  const auto stored = [&](std::size_t i) {
    return Trend(x.stores[i].a, y.stores[i].a, z.stores[i].a,
                 mask_of(z.stores[i]));
  };
  std::uint32_t* registers = core_.live_registers();
  const auto held = [&](std::size_t i) {
    return Trend(y.registers[i], z.registers[i], registers[i]);
  };
  for (std::size_t i = 0; i < z.comparisons.size(); ++i) {
    limit(difference(x.comparisons[i], y.comparisons[i], z.comparisons[i]),
          ~0U);
  }
  for (std::size_t i = 0; i < z.stores.size(); ++i) {
    limit(stored(i), mask_of(z.stores[i]));
  }
  for (std::size_t i = 0; loop && i < z.registers.size(); ++i) {
    limit(held(i), ~0U);
  }
  if (!steady || (loop && (bound == kNever || bound < kFewestRoundsSkipped ||
                           held(13).step != 0))) {
    return false;
  }
  if (state_.wanted != 0) {
    bound = std::min(bound, state_.wanted);
  } else if (!loop) {
    const std::uint32_t waited = rounds_waited_for(rounds);
    bound = std::min(bound, waited != kNever ? waited : state_.guess);
    state_.guessed = waited == kNever;
    state_.guess = std::min(8 * state_.guess, kLargestGuess);
  }
  // The round that turns the comparison is run.
  const std::uint32_t count = std::max(bound, 1U) - 1;
  for (std::size_t i = 0; i < z.stores.size(); ++i) {
    if (const Trend trend = stored(i); trend.step != 0) {
      const std::uint32_t value = trend.last + count * trend.step;
      core_.store(z.stores[i].where,
                  proxy::bytes_of(value).first(z.stores[i].where >> 32));
    }
  }
  for (std::size_t i = 0; loop && i < z.registers.size(); ++i) {
    registers[i] += count * held(i).step;
  }
  return true;
}

void Skipper::drop_rounds(std::size_t count) {
  for (Round& round : std::span(state_.rounds).first(count)) {
    round.path = 0;
    round.stores.clear();
    round.comparisons.clear();
    round.waits.clear();
    if (spare_.size() < kMostRounds) {
      spare_.push_back(std::move(round));
    }
  }
  state_.rounds.erase(state_.rounds.begin(), state_.rounds.begin() + count);
}

void Skipper::next_round() {
  std::vector<Round>& rounds = state_.rounds;
  if (rounds.size() == 3) {
    state_.skipped = try_to_skip();
    drop_rounds(1);
  }
  if (state_.skipped || ++state_.rounds_seen > kMostRounds) {
    finish();
    return;
  }
  Round& round = rounds.emplace_back();
  if (!spare_.empty()) {
    round = std::move(spare_.back());
    spare_.pop_back();
  }
  std::copy_n(core_.live_registers(), round.registers.size(),
              round.registers.begin());
}

void Skipper::block(std::uint32_t address) {
  if (state_.finished) {
    return;
  }
  state_.block = address;
  state_.place = 0;
  const bool was_in_handler = state_.in_handler;
  const bool loop = state_.watching == Watching::kLoop;
  state_.head = loop && state_.head == 0 ? address : state_.head;
  state_.in_handler = loop || core_.exception() == state_.head;
  // Input makes one round differ from the next.
  if (const std::uint64_t reads = core_.feed().counts().data_reads;
      std::exchange(state_.watched_reads, reads) != reads && was_in_handler) {
    finish();
  } else if (loop ? address == state_.head
                  : state_.in_handler && !was_in_handler) {
    state_.blocks = 0;
    next_round();
  }
  state_.blocks += loop || !state_.in_handler ? 1 : 0;
  if (loop && state_.blocks > kLongestLoop) {
    finish();
  }
  if (Round* round = current(); round != nullptr && state_.in_handler) {
    round->path = chain(round->path, address);
  }
}

void Skipper::compared(std::uint32_t a, std::uint32_t b) {
  if (Round* round = current()) {
    (state_.in_handler ? round->comparisons : round->waits)
        .push_back({std::uint64_t{state_.place++} << 32 | state_.block, a, b});
  }
}

void Skipper::loaded(std::uint32_t address, unsigned /*size*/,
                     std::uint32_t /*value*/) {
  if (Round* round = current(); round != nullptr && state_.in_handler) {
    round->path = chain(round->path, address);
  }
}

void Skipper::storing(std::uint32_t address, unsigned size,
                      std::uint32_t value) {
  Round* round = current();
  if (round == nullptr || !state_.in_handler) {
    return;
  }
  // A handler's stack is the interrupted code's, and is dead once it returns.
  constexpr std::uint32_t kFrame = 256;
  if (state_.watching == Watching::kHandler &&
      address - core_.live_registers()[13] + kFrame < 2 * kFrame &&
      address < round->registers[13]) {
    return;
  }
  round->path = chain(round->path, address);
  if (size <= 4 && core_.is_ram(address)) {
    round->stores.push_back({std::uint64_t{size} << 32 | address, value});
  } else {
    round->path = chain(round->path, value);
  }
}

}  // namespace ringside::firmware

#include "harness/kinds/firmware/engine/loop_watch.h"

#include <algorithm>

#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::firmware {
namespace {

using Site = LoopWatch::Site;
using Test = LoopWatch::Test;

/// The first stage ends at either count. A short endless loop is known after
/// three stages, and the last two can show one whose round is as long as the
/// default limit of a run.
constexpr std::uint64_t kFirstBlocks = 100'000;
constexpr std::uint64_t kFirstWakeups = 100;
constexpr unsigned kStages = 7;
/// One could end just between an inner loop and the outer loop's test.
constexpr unsigned kIdleStages = 2;
/// The values of all stages leave some of these bits clear.
constexpr std::size_t kSeenBits = std::size_t{1} << 23;

using image::thumb::kSp;
constexpr std::size_t kLiveRegisters = 15;

std::uint32_t distance_from_zero(std::uint32_t value) {
  return std::min(value, -value);
}

/// Not if it waits for zero and steps over it, as an odd count does by twos.
bool may_turn(const Site& site) {
  const Test& test = site.tests[0];
  const std::uint32_t fixed_bits = (test.varying & -test.varying) - 1;
  return !site.shape.on_equality || site.shape.selects || test.varying == 0 ||
         (*test.last & fixed_bits) == 0;
}

bool is_way_out(const Site& site) {
  return site.shape.computed ||
         (site.shape.conditional && !site.went_both_ways && may_turn(site));
}

bool tests_news(const Site& site) {
  return std::ranges::any_of(site.tests, &Test::fresh) ||
         (site.fresh_bits && !site.went_both_ways);
}

bool nears_a_limit(const Site& site) {
  return std::ranges::any_of(
      site.tests, [](const Test& test) { return test.fresh && !test.receded; });
}

}  // namespace

std::size_t LoopWatch::site_at(std::uint32_t address) {
  const auto [entry, is_new] = state_->indices.try_emplace(
      std::uint64_t{core_.exception()} << 32 | address, state_->sites.size());
  if (is_new) {
    const std::uint32_t before = core_.word_at(address - 4).value_or(0);
    state_->sites.push_back(
        {core_.exception(), shape_of(core_.code_of(address)),
         image::thumb::is_bl(before & 0xffff, before >> 16)});
  }
  return entry->second;
}

bool LoopWatch::is_fresh(std::size_t place, std::uint64_t value) {
  auto bit = state_->seen[chain(chain(*state_->current, place << 32), value) %
                          kSeenBits];
  const bool fresh = !bit;
  bit = true;
  return fresh;
}

void LoopWatch::note(std::size_t place, std::uint32_t value) {
  Test& test = state_->sites[*state_->current].tests[place];
  if (test.last == value) {
    return;
  }
  const std::uint32_t last = test.last.value_or(value);
  test.fresh |= is_fresh(place, value);
  test.receded |= distance_from_zero(value) > distance_from_zero(last);
  test.varying |= value ^ last;
  test.last = value;
}

void LoopWatch::leave(Site& site, std::uint32_t successor) {
  const std::uint32_t* registers = core_.live_registers();
  if (site.shape.compares_floats) {
    site.tests[0].fresh |=
        is_fresh(site.tests.size(), core_.qemu().hash_floats());
  }
  if (!site.shape.conditional) {
    return;
  }
  site.went_both_ways |= site.successor != 0 && site.successor != successor;
  site.successor = successor;
  note(0, site.shape.tested ? registers[*site.shape.tested]
                            : core_.flags_result());
  // A test of a high bit has one result while the count beneath it goes on.
  if (site.shape.masked != 0) {
    std::uint64_t operands = 0;
    for (std::size_t i = 0; i < kLiveRegisters; ++i) {
      operands = (site.shape.masked >> i & 1) != 0
                     ? chain(operands, registers[i])
                     : operands;
    }
    site.fresh_bits |= is_fresh(site.tests.size() + 1, operands);
  }
}

void LoopWatch::block(std::uint32_t address) {
  State& state = *state_;
  // After an interrupt, where the last block was going is not known.
  if (state.current &&
      state.sites[*state.current].exception == core_.exception()) {
    leave(state.sites[*state.current], address);
  }
  state.current = site_at(address);
  state.next_test = 1;
  Site& site = state.sites[*state.current];
  const std::uint32_t sp = core_.live_registers()[kSp];
  site.lowest_sp = site.ran ? std::min(site.lowest_sp, sp) : sp;
  site.highest_sp = site.ran ? std::max(site.highest_sp, sp) : sp;
  site.ran = true;
}

void LoopWatch::compared(std::uint32_t a, std::uint32_t b) {
  State& state = *state_;
  // Elsewhere a subtraction is arithmetic, or else the branch's own test.
  if (state.current && state.sites[*state.current].shape.selects &&
      state.next_test < Site().tests.size()) {
    note(state.next_test++, a - b);
  }
}

bool LoopWatch::made_progress() const {
  if (state_->sites.size() != state_->known_sites) {
    return true;
  }
  // Handlers that interrupt the loop have higher numbers than it has.
  std::uint32_t level = ~0U;
  for (const Site& site : state_->sites) {
    level = site.ran ? std::min(level, site.exception) : level;
  }
  bool way_out = false;
  bool news = false;
  const Site* outermost = nullptr;
  for (const Site& site : state_->sites) {
    if (site.ran && site.exception == level) {
      way_out |= is_way_out(site);
      news |= tests_news(site);
      if (site.follows_call &&
          (outermost == nullptr || site.highest_sp > outermost->highest_sp)) {
        outermost = &site;
      }
    } else if (site.ran) {
      // A handler's count of ticks is always new, but matters only to a limit.
      news |= nears_a_limit(site);
    }
  }
  // If the outermost caller also runs further in, this is a part of a
  // recursion, and what ends it lies in frames that have not been seen.
  return (way_out && news) ||
         (outermost != nullptr && outermost->lowest_sp < outermost->highest_sp);
}

LoopWatch::Verdict LoopWatch::look(std::uint64_t blocks,
                                   std::uint64_t wakeups) {
  if (!state_) {
    restore(State{.blocks = blocks,
                  .wakeups = wakeups,
                  .seen = std::vector<bool>(kSeenBits)});
  }
  State& state = *state_;
  if (blocks - state.blocks < kFirstBlocks << state.stage &&
      wakeups - state.wakeups < kFirstWakeups << state.stage) {
    return Verdict::kUndecided;
  }
  state.idle_stages = made_progress() ? 0 : state.idle_stages + 1;
  if (const bool endless = state.idle_stages == kIdleStages;
      endless || ++state.stage == kStages) {
    stop();
    return endless ? Verdict::kEndless : Verdict::kSlow;
  }
  state.blocks = blocks;
  state.wakeups = wakeups;
  state.known_sites = state.sites.size();
  for (Site& site : state.sites) {
    site = {site.exception, site.shape, site.follows_call, site.tests};
    for (Test& test : site.tests) {
      test.fresh = test.receded = false;
    }
  }
  return Verdict::kUndecided;
}

}  // namespace ringside::firmware

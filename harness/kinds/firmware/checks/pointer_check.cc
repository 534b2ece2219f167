#include "harness/kinds/firmware/checks/pointer_check.h"

#include <fmt/core.h>

#include <utility>

namespace ringside::firmware {
namespace {

constexpr std::uint32_t kLongestPush = 64;
/// From an exception's return address to the top of its frame, with FPU state.
constexpr std::uint32_t kLargestOwnFrame = 88;
/// A copy or a fill, as against a few stores to one structure.
constexpr std::uint32_t kShortestSweep = 3;
/// How far from a pointer its fields lie, and how long it is kept in a
/// register, in blocks.
constexpr std::uint32_t kFieldReach = 0x400;
constexpr std::uint64_t kTaintLife = 200;
/// The same for what is loaded through it.
constexpr std::uint64_t kChainLife = 3;

bool is_field(std::uint32_t address, std::uint32_t pointer) {
  return address - (pointer & ~1U) < kFieldReach;
}

Violation corruption(const PointerCheck::Taint& taint) {
  return {kCorruption, taint.word.by,
          fmt::format("it changed the {} at {:#010x} from {:#010x} to {:#010x}",
                      taint.word.holds_return ? "return address" : "pointer",
                      taint.address, taint.word.was, taint.value),
          taint.word.holds_return ? taint.word.pushed_by : 0};
}

}  // namespace

void PointerCheck::report(std::optional<Heap::Misuse> misuse) {
  if (misuse && !violation) {
    violation = {std::move(misuse->what),
                 {state_.block, core_.live_registers()[14]},
                 std::move(misuse->detail)};
    core_.qemu().pause();
  }
}

void PointerCheck::block(std::uint32_t address) {
  State& state = state_;
  state.block = address;
  ++state.blocks;
  report(program_.heap.at_block(state.heap, address, core_.live_registers()));
  if (std::exchange(state.popped, 0) == (address | 1)) {
    check_frame(state.popped_at - 4);
  }
  // The word may be a dead local, so only a return from a handler counts.
  if (std::exchange(state.exception, core_.exception()) != core_.exception() &&
      state.resumption != 0) {
    check_resumption(address);
  }
  if (state.taint_count == 0 || violation) {
    return;
  }
  for (const Taint& taint : state.taints) {
    // Pointers are also copied a byte at a time, but those lead somewhere
    // known.
    if (taint.value == (address | 1) && state.blocks - taint.when < 8 &&
        (taint.word.holds_return ||
         (taint.word.in_parts && !program_.follows_call(taint.value))) &&
        !program_.is_entry(taint.value)) {
      violation = corruption(taint);
      core_.qemu().pause();
    }
  }
}

std::optional<Violation> PointerCheck::blame(std::uint32_t address) const {
  for (std::size_t i = 0; i < state_.taints.size(); ++i) {
    const Taint& taint =
        state_.taints[(state_.taint_count - 1 - i) % state_.taints.size()];
    const std::uint64_t age = state_.blocks - taint.when;
    if (taint.when != 0 &&
        ((age < kTaintLife && is_field(address, taint.value)) ||
         (age < kChainLife && taint.led_to &&
          is_field(address, *taint.led_to)))) {
      return corruption(taint);
    }
  }
  return std::nullopt;
}

void PointerCheck::loaded(std::uint32_t address, unsigned size,
                          std::uint32_t value) {
  State& state = state_;
  report(Heap::check(state.heap, address, size, false));
  if (size != 4) {
    return;
  }
  if (state.taint_count != 0) {
    Taint& last = state.taints[(state.taint_count - 1) % state.taints.size()];
    if (last.word.in_parts && state.blocks - last.when < kChainLife &&
        is_field(address, last.led_to.value_or(last.value))) {
      last.led_to = value;
    }
  }
  const bool popped = address - core_.live_registers()[13] < kLongestPush;
  if (popped && value % 2 != 0) {
    state.popped_at = address;
    state.popped = value;
  }
  const auto found = state.words.find(address);
  if (value == 0) {
    null_was_set = found != state.words.end() && found->second.ever_set;
  }
  if (found == state.words.end()) {
    return;
  }
  Word& word = found->second;
  if (word.overwritten && value != word.was &&
      (word.holds_return ? popped : value != 0)) {
    state.taints[state.taint_count++ % state.taints.size()] = {
        address, value, state.blocks, word};
  }
  if (word.holds_return && popped) {
    word = {};
  }
}

/// The core stacks and unstacks an exception's frame with no store or load that
/// a tracer sees.
void PointerCheck::check_resumption(std::uint32_t block) {
  State& state = state_;
  const std::uint32_t value = core_.word_at(state.resumption).value_or(0);
  Word word = state.words[state.resumption];
  if ((value & ~1U) == block && block != word.was && word.overwritten &&
      core_.live_registers()[13] - state.resumption - 1 < kLargestOwnFrame &&
      !violation) {
    word.holds_return = true;
    word.pushed_by = 0;
    violation = corruption({state.resumption, value, state.blocks, word});
    core_.qemu().pause();
  }
}

/// The caller would take its stack from a frame pointer that has been changed,
/// and so return to wherever that leads.
void PointerCheck::check_frame(std::uint32_t address) {
  State& state = state_;
  const auto found = state.words.find(address);
  if (found == state.words.end() || !found->second.holds_frame ||
      !found->second.overwritten || violation) {
    return;
  }
  if (const std::uint32_t value = core_.word_at(address).value_or(0);
      value != found->second.was) {
    violation = corruption({address, value, state.blocks, found->second});
    core_.qemu().pause();
  }
}

void PointerCheck::storing(std::uint32_t address, unsigned size,
                           std::uint32_t value) {
  if (!core_.is_ram(address)) {
    return;
  }
  State& state = state_;
  report(Heap::check(state.heap, address, size, true));
  const std::uint32_t* registers = core_.live_registers();
  Word& word = state.words[address & ~3U];
  if (registers[13] - address - 1 < kLongestPush) {
    word = {.was = value,
            .pushed_by = state.block,
            .holds_return = size == 4 && value == registers[14] &&
                            value % 2 != 0 && core_.may_execute(value),
            .holds_frame = size == 4 && value == registers[7] &&
                           value - address < kFieldReach};
    return;
  }
  Sweep& sweep = state.sweeps[state.block];
  sweep.visits = address != sweep.next
                     ? 0
                     : sweep.visits + (sweep.when != state.blocks ? 1 : 0);
  sweep.next = address + size;
  sweep.when = state.blocks;
  word.ever_set |= value != 0;
  if (word.overwritten && (size < 4 || word.holds_return)) {
    return;
  }
  if (word.holds_return || size < 4 || sweep.visits >= kShortestSweep) {
    if (!word.holds_return) {
      word.was = core_.word_at(address & ~3U).value_or(0);
    }
    word.by = {state.block, registers[14]};
    word.in_parts = size < 4;
    word.overwritten = word.holds_return || program_.is_pointer(word.was);
    if (word.overwritten && word.was % 2 == 0 && core_.may_execute(word.was) &&
        core_.exception() != 0) {
      state.resumption = address & ~3U;
    }
  } else {
    word = {.ever_set = word.ever_set};
  }
}

}  // namespace ringside::firmware

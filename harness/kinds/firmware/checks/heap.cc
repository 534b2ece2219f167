#include "harness/kinds/firmware/checks/heap.h"

#include <fmt/core.h>

#include "harness/kinds/firmware/checks/check.h"

namespace ringside::firmware {
namespace {

/// The C library's, newlib's reentrant ones, FreeRTOS's, Zephyr's and NuttX's.
constexpr Heap::Entry kAllocators[] = {
    {"malloc", 0, -1, -1},       {"calloc", 1, 0, -1},
    {"realloc", 1, -1, 0},       {"free", -1, -1, 0},
    {"memalign", 1, -1, -1},     {"_malloc_r", 1, -1, -1},
    {"_calloc_r", 2, 1, -1},     {"_realloc_r", 2, -1, 1},
    {"_free_r", -1, -1, 1},      {"_memalign_r", 2, -1, -1},
    {"pvPortMalloc", 0, -1, -1}, {"vPortFree", -1, -1, 0},
    {"k_malloc", 0, -1, -1},     {"k_calloc", 1, 0, -1},
    {"k_free", -1, -1, 0},       {"mm_malloc", 1, -1, -1},
    {"mm_zalloc", 1, -1, -1},    {"mm_calloc", 2, 1, -1},
    {"mm_realloc", 2, -1, 1},    {"mm_free", -1, -1, 1},
    {"mm_memalign", 2, -1, -1},
};

/// Each of these allocators has at least this much between two blocks.
constexpr std::uint32_t kRedZone = 4;

void hand_out(Heap::State& state, std::uint32_t start, std::uint32_t size) {
  auto first = state.blocks.lower_bound(start);
  if (first != state.blocks.begin() &&
      start - std::prev(first)->first < std::prev(first)->second.size) {
    --first;
  }
  state.blocks.erase(first, state.blocks.upper_bound(
                                start + std::min(size + kRedZone, ~start)));
  state.blocks[start] = {size};
}

}  // namespace

const std::pair<const std::uint32_t, Heap::Block>* Heap::State::block_at(
    std::uint32_t address) const {
  auto found = blocks.upper_bound(address);
  if (found == blocks.begin()) {
    return nullptr;
  }
  --found;
  return address - found->first < found->second.size ? &*found : nullptr;
}

Heap::Heap(const image::SymbolTable& symbols) {
  for (const Entry& entry : kAllocators) {
    if (const auto address = symbols.address_of(entry.name)) {
      entries_[*address & ~1U] = &entry;
    }
  }
}

std::optional<Heap::Misuse> Heap::at_block(
    State& state, std::uint32_t address, const std::uint32_t* registers) const {
  if (state.call) {
    const Call call = *state.call;
    if (address == call.returns_to && registers[13] == call.sp) {
      state.call.reset();
      // A realloc that fails leaves its block alone.
      const bool failed = call.size.value_or(0) != 0 && registers[0] == 0;
      if (const auto old = state.blocks.find(call.freed);
          old != state.blocks.end() && !failed) {
        old->second.freed = true;
      }
      if (call.size && registers[0] != 0) {
        hand_out(state, registers[0], *call.size);
      }
    }
    return std::nullopt;
  }
  const auto found = entries_.empty() ? entries_.end() : entries_.find(address);
  if (found == entries_.end()) {
    return std::nullopt;
  }
  const Entry& entry = *found->second;
  Call& call = state.call.emplace(Call{registers[14] & ~1U, registers[13]});
  if (entry.size >= 0) {
    call.size =
        registers[entry.size] * (entry.count >= 0 ? registers[entry.count] : 1);
  }
  call.freed = entry.freed >= 0 ? registers[entry.freed] : 0;
  if (const auto old = state.blocks.find(call.freed);
      old != state.blocks.end() && old->second.freed) {
    return Misuse{kDoubleFree,
                  fmt::format("the heap block of {} bytes at {:#010x} was free",
                              old->second.size, old->first)};
  }
  return std::nullopt;
}

std::optional<Heap::Misuse> Heap::check(const State& state,
                                        std::uint32_t address, unsigned size,
                                        bool store) {
  if (state.call || state.blocks.empty()) {
    return std::nullopt;
  }
  auto found = state.blocks.upper_bound(address);
  if (found == state.blocks.begin()) {
    return std::nullopt;
  }
  const auto& [start, block] = *--found;
  const std::uint32_t offset = address - start;
  // String functions read whole words, and so a little past the end.
  const bool overflows = !block.freed && (store || size == 1) &&
                         offset + size > block.size &&
                         offset < block.size + kRedZone;
  if (!overflows && !(block.freed && offset < block.size)) {
    return std::nullopt;
  }
  return misuse(start, block, address, size, store);
}

Heap::Misuse Heap::misuse(std::uint32_t start, const Block& block,
                          std::uint32_t address, unsigned size, bool store) {
  return {
      block.freed ? kUseAfterFree : kHeapOverflow,
      fmt::format("a {} of {} at offset {} of the {}heap block of {} bytes at "
                  "{:#010x}",
                  store ? "write" : "read", size,
                  static_cast<std::int32_t>(address - start),
                  block.freed ? "freed " : "", block.size, start)};
}

}  // namespace ringside::firmware

#include "harness/kinds/firmware/checks/program.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace ringside::firmware {
namespace {

using Kind = Origin::Kind;

constexpr std::uint32_t kLowestPointer = 0x100;
/// How far round a literal its pool is taken to go, if no function holds it.
constexpr std::uint32_t kPoolReach = 64;
/// A pointer to the start of a global this small may be a biased one to the
/// array after it.
constexpr std::uint32_t kLargestElement = 8;
/// QEMU ends a block at the end of a page of 1 KiB, or just after.
constexpr std::size_t kLongestBlock = 2048;

std::unordered_set<std::uint32_t> entries_of(const Core& core) {
  std::unordered_set<std::uint32_t> entries;
  const image::Image& image = core.image();
  for (const image::Symbol& symbol : image.symbols.functions()) {
    entries.insert(symbol.address | 1);
  }
  for (const image::Segment& segment : image.segments) {
    for (std::uint64_t at = segment.address; at < segment.end(); at += 4) {
      if (const std::uint32_t word = image.word_at(at).value_or(0);
          word % 2 != 0 && core.may_execute(word)) {
        entries.insert(word);
      }
    }
  }
  return entries;
}

std::vector<std::uint32_t> starts_of(
    const Core& core, const std::unordered_set<std::uint32_t>& entries) {
  std::vector<std::uint32_t> starts =
      called_functions(core.image(), core.config().vector_table);
  for (const std::uint32_t entry : entries) {
    starts.push_back(entry & ~1U);
  }
  return starts;
}

}  // namespace

Program::Program(const Core& core)
    : core_(core),
      entries_(entries_of(core)),
      heap(core.image().symbols),
      globals(core.image()),
      functions(core.image(), starts_of(core, entries_)) {}

bool Program::is_current(const Block& block) const {
  std::array<std::uint8_t, kLongestBlock> now;
  const std::size_t size = block.code.size();
  return block.size != nullptr && *block.size == size && size <= now.size() &&
         core_.qemu().peek(block.address, now.data(), size) &&
         std::equal(block.code.begin(), block.code.end(), now.begin());
}

const std::shared_ptr<const Program::Block>& Program::block(
    std::uint32_t address) const {
  std::shared_ptr<const Block>& known = blocks_[address];
  if (known && known->seen_at == core_.translations) {
    return known;
  }
  if (!known || !is_current(*known)) {
    Block block{.address = address,
                .code = core_.code_of(address),
                .function = functions.at(address),
                .enters_allocator = heap.is_entry(address)};
    block.effects = effects_of(block.code, address);
    if (const auto found = core_.blocks.find(address);
        found != core_.blocks.end()) {
      block.size = &found->second;
    }
    known = std::make_shared<const Block>(std::move(block));
  }
  known->seen_at = core_.translations;
  return known;
}

bool Program::is_label(std::uint32_t value, std::uint32_t instruction,
                       std::uint32_t literal) const {
  const Functions::Function function = functions.at(instruction);
  const bool inside = literal - function.start < function.end - function.start;
  const std::uint32_t from =
      inside ? function.start & ~3U : literal - kPoolReach;
  proxy::Bytes code(inside ? function.end - from : 2 * kPoolReach);
  return literal != 0 && core_.qemu().peek(from, code.data(), code.size())
             ? globals.is_label_in(value, code)
             : globals.may_be_label(value);
}

Origin Program::origin_of(std::uint32_t value, std::uint32_t instruction,
                          std::uint32_t literal) const {
  if (value < kLowestData) {
    return Origin::number(value);
  }
  Constant& constant = constants_[instruction];
  if (constant.value != value) {
    constant = {value, !is_data(value) ? Origin::number(value)
                       : is_label(value, instruction, literal)
                           ? Origin{.kind = Kind::kMixed}
                           : Origin::address(value)};
  }
  return constant.origin;
}

Origin Program::guess(std::uint32_t value) const {
  return !is_data(value)               ? Origin()
         : globals.may_be_label(value) ? Origin{.kind = Kind::kMixed}
                                       : Origin::address(value);
}

Origin Program::settle(const Origin& origin, std::uint32_t value) const {
  if (origin.is_pointer() && value < kLowestData) {
    return {};  // A length.
  }
  const Globals::Global* global =
      origin.kind == Kind::kAddress ? globals.at(value) : nullptr;
  if (global == nullptr) {
    return origin;
  }
  return {.kind = Kind::kGlobal,
          .proven = value == global->start && global->size > kLargestElement,
          .base = value,
          .detail = globals.number_of(*global)};
}

bool Program::is_pointer(std::uint32_t value) const {
  return value >= kLowestPointer && core_.region_at(value) != nullptr;
}

bool Program::follows_call(std::uint32_t pointer) const {
  const std::uint32_t code = core_.word_at(pointer - 5).value_or(0);
  const bool bl = (code & 0xd000'f800) == 0xd000'f000;
  const bool blx = (code >> 16 & 0xff87) == 0x4780;
  return bl || blx;
}

}  // namespace ringside::firmware

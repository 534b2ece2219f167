#include "harness/dump/memory.h"

#include <algorithm>

#include "harness/support/interrupt.h"

namespace ringside::dump {
namespace {

constexpr std::uint64_t kGib = std::uint64_t{1} << 30;
constexpr std::uint64_t kHighMemory = 4 * kGib;

struct KnownLayout {
  Layout layout;
  /// The least RAM with which that machine has it.
  std::uint64_t from = 0;
};

constexpr KnownLayout kLayouts[] = {
    {{"2 GiB below the PCI hole, as on q35", 0, 2 * kGib}, 11 * kGib / 4},
    {{"3 GiB below the PCI hole, as on i440FX", 0, 3 * kGib}, 7 * kGib / 2},
    {{"one piece at 0"}},
    {{"one piece at 1 GiB, as on Arm's virt", kGib}},
};

}  // namespace

const Range* Memory::region_at(std::uint64_t address) const {
  const auto after =
      std::ranges::upper_bound(regions_, address, {}, &Range::start);
  return after != regions_.begin() && address < after[-1].end() ? &after[-1]
                                                                : nullptr;
}

bool Memory::is_ram(const Range& range) const {
  const Range* region = region_at(range.start);
  return region != nullptr && region->holds(range);
}

std::uint64_t Memory::size() const {
  std::uint64_t total = 0;
  for (const Range& region : regions_) {
    total += region.size;
  }
  return total;
}

void Memory::add_region(const Range& range) {
  if (!regions_.empty() && range.start <= regions_.back().end()) {
    Range& last = regions_.back();
    last.size = std::max(last.end(), range.end()) - last.start;
  } else if (range.size != 0) {
    regions_.push_back(range);
  }
}

void Memory::scan(const Visit& visit) const {
  // It stays in the processor's cache between being read and being searched.
  constexpr std::size_t kPiece = 512 * 1024;
  proxy::Bytes bytes(kPiece + kLookahead);
  for (std::uint64_t at = next_stored(0); at < kNoAddress - bytes.size();
       at = next_stored(at + kPiece)) {
    if (support::interrupted()) {
      throw support::Interrupted();
    }
    at -= at % kPageSize;
    read(at, bytes);
    visit(at, bytes, kPiece);
  }
}

std::uint64_t Layout::address_of(std::uint64_t offset) const {
  return offset < low ? base + offset : kHighMemory + (offset - low);
}

std::vector<Layout> layouts_for(std::uint64_t size) {
  std::vector<Layout> usual;
  // A file that has been cut short hides how much RAM there was.
  std::vector<Layout> if_cut;
  for (const auto& [layout, from] : kLayouts) {
    (size >= from ? usual : if_cut).push_back(layout);
  }
  std::ranges::copy_if(if_cut, std::back_inserter(usual),
                       [&](const Layout& each) { return size > each.low; });
  return usual;
}

LaidOutMemory::LaidOutMemory(const Memory& block, const Layout& layout)
    : block_(block), layout_(layout) {
  for (const Range& region : block.regions()) {
    const std::uint64_t cut =
        std::clamp(layout.low, region.start, region.end());
    add_region({layout.address_of(region.start), cut - region.start});
    if (cut != region.end()) {
      add_region({layout.address_of(cut), region.end() - cut});
    }
  }
}

bool LaidOutMemory::read(std::uint64_t address,
                         std::span<std::uint8_t> into) const {
  if (!is_ram({address, into.size()})) {
    std::ranges::fill(into, 0);
    return false;
  }
  const std::uint64_t offset = address - layout_.base;
  return block_.read(
      offset < layout_.low ? offset : address - kHighMemory + layout_.low,
      into);
}

}  // namespace ringside::dump

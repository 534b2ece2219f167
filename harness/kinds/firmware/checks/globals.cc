#include "harness/kinds/firmware/checks/globals.h"

#include <algorithm>
#include <string_view>

namespace ringside::firmware {
namespace {

/// Parts of the names of sections that are no table, as GNU's linker scripts
/// and Zephyr's have them.
constexpr std::string_view kPlainSections[] = {"data", "bss", "noinit"};

/// A loop may start a word or two before its label, and step before it stores.
constexpr std::uint32_t kLargestBias = 8;

}  // namespace

Globals::Globals(const image::Image& image) : image_(image) {
  for (const image::Section& section : image.sections) {
    if (!section.writable) {
      continue;
    }
    labels_.push_back(section.address);
    labels_.push_back(section.end());
    if (std::ranges::any_of(kPlainSections, [&](std::string_view part) {
          return section.name.find(part) != std::string::npos;
        })) {
      plain_starts_.push_back(section.address);
    }
  }
  for (const image::Symbol& symbol : image.symbols.all()) {
    if (symbol.kind != image::Symbol::Kind::kFunction && symbol.size == 0 &&
        symbol.address != 0) {
      labels_.push_back(symbol.address);
    }
  }
  std::ranges::sort(labels_);
  add_variables();
  mark_addressed();
}

void Globals::add_variables() {
  for (const image::Symbol& symbol : image_.symbols.all()) {
    if (symbol.kind != image::Symbol::Kind::kObject || symbol.size == 0 ||
        symbol.address < kLowestData || !in_section(symbol.address)) {
      continue;
    }
    if (globals_.empty() || !globals_.back().holds(symbol.address)) {
      globals_.push_back({symbol.name, symbol.address, symbol.size});
    } else {
      Global& last = globals_.back();
      last.size =
          std::max(last.size, symbol.address - last.start + symbol.size);
    }
  }
}

void Globals::mark_addressed() {
  for (const image::Segment& segment : image_.segments) {
    const proxy::ByteView bytes = segment.bytes;
    for (std::size_t i = -segment.address % 4; i + 4 <= bytes.size(); i += 4) {
      const std::uint32_t word = proxy::load_le(bytes.subspan(i, 4));
      if (const Global* global = at(word);
          global != nullptr && global->start == word) {
        globals_[number_of(*global)].addressed = true;
      }
    }
  }
}

const Globals::Global* Globals::at(std::uint32_t address) const {
  const auto after =
      std::ranges::upper_bound(globals_, address, {}, &Global::start);
  return after != globals_.begin() && std::prev(after)->holds(address)
             ? &*std::prev(after)
             : nullptr;
}

bool Globals::in_section(std::uint32_t address) const {
  return std::ranges::any_of(
      image_.sections, [&](const image::Section& section) {
        return section.writable && address - section.address < section.size;
      });
}

bool Globals::has_label(std::uint32_t from, std::uint32_t to) const {
  const auto found = std::ranges::lower_bound(labels_, from);
  return found != labels_.end() && *found <= to;
}

bool Globals::may_be_label(std::uint32_t value) const {
  return has_label(value, value);
}

bool Globals::is_label_in(std::uint32_t value, proxy::ByteView code) const {
  if (!has_label(value, value + kLargestBias)) {
    return false;
  }
  const bool exact = may_be_label(value);
  if (exact && std::ranges::count(plain_starts_, value) == 0) {
    return true;
  }
  const std::uint32_t label = *std::ranges::lower_bound(labels_, value);
  // A compiler rounds the end as it biases the start.
  const std::uint32_t slack = exact ? 3 : kLargestBias;
  for (; code.size() >= 4; code = code.subspan(4)) {
    const std::uint32_t word = proxy::load_le(code.first(4));
    if (word < kLowestData
            ? may_be_label(word)
            : word > label + slack && has_label(word - slack, word + slack)) {
      return true;
    }
  }
  return false;
}

}  // namespace ringside::firmware

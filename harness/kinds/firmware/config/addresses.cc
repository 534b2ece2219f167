#include "harness/kinds/firmware/config/addresses.h"

#include <fmt/core.h>

#include "harness/kinds/firmware/config/names.h"
#include "harness/kinds/firmware/config/regions.h"
#include "proxy/text.h"

namespace ringside::firmware_config {
namespace {

using proxy::excerpt;

constexpr std::pair<std::string_view, std::uint16_t> kSystemExceptions[] = {
    {"nmi", kNmi}, {"svcall", 11}, {"pendsv", 14}, {"systick", kSysTick}};

bool is_number(const YamlNode& node) {
  return node.text()[0] >= '0' && node.text()[0] <= '9';
}

/// "main+4" is main and 4. Text with no offset comes back whole.
std::pair<std::string_view, std::int64_t> split_offset(std::string_view text) {
  const std::size_t sign = text.find_last_of("+-");
  if (sign != std::string_view::npos) {
    const auto size = proxy::parse_number(proxy::trim(text.substr(sign + 1)));
    if (size && *size < kAddressSpace) {
      return {proxy::trim(text.substr(0, sign)),
              text[sign] == '+' ? *size : -*size};
    }
  }
  return {text, 0};
}

}  // namespace

std::vector<Range> Addresses::described(std::string_view name) const {
  for (const Svd::Peripheral& peripheral : svd_.peripherals) {
    if (peripheral.name == name) {
      return peripheral.blocks;
    }
  }
  for (const Svd::Register& candidate : svd_.registers) {
    if (candidate.name == name) {
      return {candidate.range};
    }
  }
  return {};
}

bool Addresses::exists(std::string_view name) const {
  return !image_.symbols.named(name).empty() || !described(name).empty();
}

std::uint32_t Addresses::look_up(const YamlNode& node,
                                 std::string_view name) const {
  if (const auto address = image_.symbols.address_of(name)) {
    return *address;
  }
  if (const auto symbols = image_.symbols.named(name); !symbols.empty()) {
    node.fail(fmt::format(
        "{} is ambiguous: it is at {:#010x} and at {:#010x}; give the address",
        excerpt(name), symbols.front().address, symbols.back().address));
  }
  std::vector<std::string_view> known;
  for (const Svd::Peripheral& peripheral : svd_.peripherals) {
    if (peripheral.name == name) {
      return peripheral.base;
    }
    known.push_back(peripheral.name);
  }
  for (const Svd::Register& candidate : svd_.registers) {
    if (candidate.name == name) {
      return candidate.range.start;
    }
    known.push_back(candidate.name);
  }
  for (const image::Symbol& symbol : image_.symbols.all()) {
    known.push_back(symbol.name);
  }
  node.fail(fmt::format(
      "{} is no number, symbol or SVD name{}", excerpt(name),
      known.empty() ? "; the image has no symbols, so add it under 'symbols'"
                    : target::did_you_mean(name, known)));
}

std::uint32_t Addresses::address(const YamlNode& node) const {
  if (is_number(node)) {
    return node.word();
  }
  const auto [name, offset] = split_offset(node.text());
  const std::int64_t address = look_up(node, name) + offset;
  if (address < 0 || address > UINT32_MAX) {
    node.fail(excerpt(node.text()) + " is outside the address space");
  }
  return address;
}

std::uint32_t Addresses::code(const YamlNode& node) const {
  return address(node) & ~1U;
}

std::uint32_t Addresses::argument(const YamlNode& node) const {
  const auto symbols = image_.symbols.named(node.text());
  const bool is_function =
      !symbols.empty() && symbols[0].kind == image::Symbol::Kind::kFunction;
  return address(node) | (is_function ? 1 : 0);
}

bool Addresses::knows(const YamlNode& node) const {
  return is_number(node) || exists(split_offset(node.text()).first);
}

std::vector<Range> Addresses::ranges(const YamlNode& node) const {
  if (node.type == YamlNode::Type::kMap) {
    node.allow_keys({"start", "size"});
    const std::uint32_t start = address(node.at("start"));
    return {{start, node.at("size").number(1, kAddressSpace - start)}};
  }
  if (std::vector<Range> found = described(node.text()); !found.empty()) {
    return found;
  }
  const std::uint32_t start = address(node);
  return {{start, std::min<std::uint64_t>(4, kAddressSpace - start)}};
}

std::uint16_t Addresses::exception(const YamlNode& node,
                                   std::uint32_t vector_table) const {
  if (is_number(node)) {
    return node.number(kNmi, kLastException);
  }
  const std::string lower = proxy::to_lower(node.text());
  if (lower.starts_with("irq")) {
    const auto irq = proxy::parse_number(proxy::trim(lower.substr(3)));
    if (irq && *irq <= kLastException - kFirstIrq) {
      return *irq + kFirstIrq;
    }
  }
  std::vector<std::string_view> known;
  for (const auto& [name, number] : kSystemExceptions) {
    if (name == lower) {
      return number;
    }
    known.push_back(name);
  }
  for (const auto& [name, number] : svd_.exceptions) {
    if (name == node.text()) {
      return number;
    }
    known.push_back(name);
  }
  const auto handler = image_.symbols.address_of(node.text());
  if (!handler) {
    node.fail(fmt::format(
        "{} is no interrupt (irqN, systick, an SVD name or a handler){}",
        excerpt(node.text()), target::did_you_mean(node.text(), known)));
  }
  // The table's end is not marked, and pointers after it are not vectors.
  std::vector<std::uint16_t> served;
  for (std::uint16_t number = kNmi; number <= kLastException; ++number) {
    const std::uint32_t vector =
        image_.word_at(vector_table + number * 4).value_or(0);
    if (number >= kFirstIrq && vector != 0 && vector % 2 == 0) {
      break;
    }
    if (vector == (*handler | 1)) {
      served.push_back(number);
    }
  }
  if (served.size() != 1) {
    node.fail(fmt::format("{} is in the vector table {} times; write irqN",
                          excerpt(node.text()), served.size()));
  }
  return served[0];
}

}  // namespace ringside::firmware_config

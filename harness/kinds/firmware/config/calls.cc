#include "harness/kinds/firmware/config/calls.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/kinds/firmware/config/regions.h"
#include "proxy/text.h"

namespace ringside::firmware_config {
namespace {

using Kind = Signature::Argument::Kind;

YamlNode part_of(YamlNode node, std::string_view text) {
  node.scalar = proxy::trim(text);
  if (node.scalar.empty()) {
    node.fail("expected NAME(ARGUMENT, ...), as in 'parse(buffer, length)'");
  }
  return node;
}

Signature::Argument argument_in(const YamlNode& node, const Addresses& names) {
  const std::string& word = node.text();
  if (word == "buffer" || word == "length") {
    return {word == "buffer" ? Kind::kBuffer : Kind::kLength};
  }
  if (word == "_") {
    return {Kind::kIgnored};
  }
  return {Kind::kNumber, word[0] == '-'
                             ? node.word()
                             : names.argument(part_of(
                                   node, word.substr(word[0] == '&' ? 1 : 0)))};
}

Signature signature_in(const YamlNode& node, const Config& config,
                       const Addresses& names, std::size_t most) {
  if (config.board) {
    node.fail("a board takes its input on its serial port, and not by a call");
  }
  std::string_view text = proxy::trim(node.text());
  const std::size_t open = text.find('(');
  const bool is_call = open != std::string_view::npos && text.back() == ')';
  const YamlNode name = part_of(node, is_call ? text.substr(0, open) : "");
  Signature signature{proxy::printable(text), names.code(name)};
  if (const Region* region = region_at(config.regions, signature.address);
      region == nullptr || !region->executable) {
    node.fail(fmt::format("{} is at {:#010x}, where no code can run",
                          proxy::excerpt(name.text()), signature.address));
  }
  for (text.remove_prefix(open + 1); !text.empty();) {
    const std::size_t end = std::min(text.find(','), text.size() - 1);
    signature.arguments.push_back(
        argument_in(part_of(node, text.substr(0, end)), names));
    text.remove_prefix(end + 1);
  }
  if (signature.arguments.size() > most) {
    node.fail(fmt::format("the limit is {} arguments", most));
  }
  if (signature.count(Kind::kBuffer) != 1) {
    node.fail("exactly one argument must be 'buffer'");
  }
  return signature;
}

/// Above all RAM, since an RTOS takes a low stack pointer for an overflow.
std::uint32_t free_place(const Config& config, const YamlNode& node) {
  std::uint64_t place = 0x3f00'0000;
  for (const Region& region : config.regions) {
    if (region.kind == Region::Kind::kRam && region.range.start < 0xa000'0000) {
      place = std::max(place, end_of(rounded_out(region.range, kMiB)) + kMiB);
    }
  }
  for (; place < kSystemControlSpace.start - kMiB; place += kMiB) {
    const Range wanted{static_cast<std::uint32_t>(place - kMiB), 2 * kMiB};
    if (std::ranges::none_of(config.regions, [&](const Region& region) {
          return overlap(region.range, wanted);
        })) {
      return place;
    }
  }
  node.fail("the memory map leaves no room for the function's stack and input");
}

}  // namespace

void set_function(Config& config, const Addresses& names,
                  const YamlNode& node) {
  constexpr std::size_t kMostArguments = 8;
  if (config.inject) {
    node.fail("a target has 'function' or 'inject', and not both");
  }
  config.function = signature_in(node, config, names, kMostArguments);
  // A saved target has them among its regions.
  std::erase_if(config.regions, [](const Region& region) {
    return region.name == kCallStack || region.name == kCallInput;
  });
  const std::uint32_t place = free_place(config, node);
  config.regions.push_back(
      {kCallStack, Region::Kind::kRam, {place, 32 * kKiB}});
  config.regions.push_back(
      {kCallInput, Region::Kind::kRam, {place + 0x8'0000, 8 * kKiB}});
}

void set_inject(Config& config, const Addresses& names, const YamlNode& node) {
  constexpr std::size_t kInRegisters = 4;
  config.inject = signature_in(node, config, names, kInRegisters);
  if (config.inject->count(Kind::kLength) != 1 ||
      config.inject->count(Kind::kNumber) != 0) {
    node.fail(
        "one argument must be 'length', the room in the buffer, and the rest "
        "'_'");
  }
  config.snapshot_at = config.snapshot_at.value_or(config.inject->address);
}

void set_function(Config& config, const image::Image& image,
                  const std::string& text, const std::string& source) {
  const Svd none;
  set_function(config, Addresses(image, none),
               {.type = YamlNode::Type::kScalar,
                .file = std::make_shared<std::string>(source),
                .scalar = text});
}

}  // namespace ringside::firmware_config

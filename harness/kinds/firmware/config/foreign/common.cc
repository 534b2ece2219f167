#include "harness/kinds/firmware/config/foreign/common.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "harness/kinds/firmware/config/names.h"
#include "proxy/text.h"

namespace ringside::firmware_config {
namespace {

/// Thumb code that returns, in hex. The dots stand for the value in r0.
constexpr std::string_view kReturns[] = {
    "7047",              // bx lr
    "..207047",          // movs r0, #VALUE; bx lr
    "4ff0..007047",      // mov.w r0, #VALUE; bx lr
    "00487047........",  // ldr r0, [pc]; bx lr; .word VALUE
};

}  // namespace

void Unhonoured::add(const YamlNode& node, const std::string& key,
                     std::string_view why) {
  if (named_.insert(key).second) {
    warnings_.push_back(
        node.remark(fmt::format("{} is not honoured{}{}", proxy::excerpt(key),
                                why.empty() ? "" : ": ", why)));
  }
}

void Unhonoured::all_but(const YamlNode& node, const std::string& prefix,
                         std::initializer_list<std::string_view> known) {
  for (const auto& [key, value] : node.entries()) {
    if (std::find(known.begin(), known.end(), key.scalar) == known.end()) {
      add(key, prefix + key.scalar);
    }
  }
}

void Unhonoured::with_board(const YamlNode& root,
                            std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const YamlNode* node = root.find(key)) {
      add(*node, std::string(key), "it has no effect with a board");
    }
  }
}

void add_hook(Config& config, Hook hook, const YamlNode& node,
              const std::string& key, Unhonoured& unhonoured) {
  for (const Hook& other : config.hooks) {
    if (other.address == hook.address) {
      unhonoured.add(node, key,
                     proxy::excerpt(other.name) + " is at the same place");
      return;
    }
  }
  config.hooks.push_back(std::move(hook));
}

std::optional<Hook> hook_like(proxy::ByteView patch) {
  const std::string code = proxy::to_hex(patch);
  for (const std::string_view pattern : kReturns) {
    if (code.size() < pattern.size() ||
        !std::equal(pattern.begin(), pattern.end(), code.begin(),
                    [](char a, char b) { return a == '.' || a == b; })) {
      continue;
    }
    Hook hook;
    if (const std::size_t digits = std::ranges::count(pattern, '.')) {
      hook.value =
          proxy::load_le(patch.subspan(pattern.find('.') / 2, digits / 2));
    }
    return hook;
  }
  return std::nullopt;
}

void read_limits(const YamlNode& limits, std::string_view blocks_key,
                 Config& config, Unhonoured& unhonoured) {
  unhonoured.all_but(limits, "limits.", {blocks_key, "interrupts"});
  const auto limit = [](const YamlNode& node, std::uint64_t most) {
    const std::uint64_t value = node.number(0, most);
    return value == 0 ? most : value;
  };
  if (const YamlNode* blocks = limits.find(blocks_key)) {
    config.limits.blocks = limit(*blocks, kMostBlocks);
  }
  if (const YamlNode* interrupts = limits.find("interrupts")) {
    config.limits.interrupts = limit(*interrupts, UINT32_MAX);
  }
}

void load_region_files(Firmware& firmware, const YamlNode& memory_map) {
  if (firmware.sources.images.empty()) {
    memory_map.fail("no region has a 'file'");
  }
  firmware.image = image::load_images(firmware.sources.images);
  // Several regions may share one file, so only its last part can be missed.
  std::map<support::Path, std::uint64_t> ends;
  for (const image::ImageFile& file : firmware.sources.images) {
    ends[file.path] =
        std::max(ends[file.path], std::uint64_t{file.placement.offset} +
                                      file.placement.size.value_or(UINT32_MAX));
  }
  for (const auto& [file, end] : ends) {
    if (std::error_code error; file_size(file, error) > end && !error) {
      firmware.warnings.push_back(
          fmt::format("no region holds {} from offset {:#x} on, so those "
                      "bytes are left out",
                      proxy::excerpt(file.filename().string()), end));
    }
  }
}

}  // namespace ringside::firmware_config

#include "harness/debug/names.h"

#include <fmt/core.h>

#include <algorithm>

namespace ringside::debug {
namespace {

/// "libc" for "libc.so.6", and "ld" for "ld-linux-x86-64.so.2".
std::string_view short_name(const Module& module) {
  const std::string_view name = module.name;
  return name.substr(0, name.find_first_of(".-+ ", 1));
}

bool answers_to(const Module& module, std::string_view name) {
  return name == short_name(module) || name == module.name ||
         module.name.starts_with(std::string(name) + '.');
}

/// The module's name, which may be empty, and the symbol's.
std::pair<std::string_view, std::string_view> split(std::string_view name) {
  const std::size_t colon = name.find(':');
  return colon == name.npos
             ? std::pair(std::string_view(), name)
             : std::pair(name.substr(0, colon), name.substr(colon + 1));
}

}  // namespace

std::optional<Named> Names::find(std::string_view name) const {
  const auto [wanted, symbol] = split(name);
  for (const Module& module : modules) {
    if (!wanted.empty() && !answers_to(module, wanted)) {
      continue;
    }
    if (symbol.empty()) {
      return Named{module.start};
    }
    if (const auto found = module.symbols->named(symbol); !found.empty()) {
      return Named{module.bias + found.front().address, found.front().size};
    }
  }
  return std::nullopt;
}

image::Location Names::locate(std::uint64_t address) const {
  for (const Module& module : modules) {
    if (address < module.start || address >= module.end ||
        address - module.bias > UINT32_MAX) {
      continue;
    }
    const std::string prefix = std::string(short_name(module)) + ':';
    if (auto found = module.symbols->locate(address - module.bias)) {
      found->name.insert(0, &module == modules.data() ? "" : prefix);
      return *found;
    }
    if (module.bias != 0) {
      return {prefix, static_cast<std::uint32_t>(address - module.start)};
    }
  }
  return {};
}

std::string describe(std::uint64_t address, const image::Location& place) {
  return place.name.empty() ? fmt::format("{:#x}", address)
                            : fmt::format("{:#x} <{}>", address, place.text());
}

std::vector<std::string> Names::starting_with(std::string_view prefix) const {
  const auto [wanted, start] = split(prefix);
  std::vector<std::string> found;
  for (const Module& module : modules) {
    if (!wanted.empty() && !answers_to(module, wanted)) {
      continue;
    }
    for (const image::Symbol& symbol : module.symbols->all()) {
      if (symbol.name.starts_with(start)) {
        found.push_back(std::string(prefix) + symbol.name.substr(start.size()));
      }
    }
  }
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace ringside::debug

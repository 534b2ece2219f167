#include "proxy/pci/regions.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::proxy::pci {
namespace {

/// An ISA device leaves ports out in the midst of its own.
constexpr std::uint64_t kWidestGapInPorts = 8;

bool holds(const Bar& place, std::uint64_t address, bool is_port) {
  return place.is_ports == is_port && address - place.address < place.size;
}

bool is_in(const Layout& layout, const Bar& place) {
  return std::ranges::any_of(
      std::span(layout.functions).first(layout.count), [&](const Function& f) {
        return std::ranges::any_of(f.bars, [&](const Bar& bar) {
          return holds(bar, place.address, place.is_ports);
        });
      });
}

/// Those that pass and are not yet in the layout, with neighbours joined.
std::vector<Bar> places_of(const Layout& layout,
                           std::span<const Region> regions,
                           const auto& is_wanted) {
  std::vector<Bar> places;
  const Region* last = nullptr;
  for (const Region& region : regions) {
    const Bar& place = region.place;
    if (!is_wanted(region) || is_in(layout, place)) {
      continue;
    }
    if (last != nullptr && last->path == region.path &&
        last->place.is_ports == place.is_ports &&
        place.address - (last->place.address + last->place.size) <=
            (place.is_ports ? kWidestGapInPorts : 0)) {
      places.back().size = place.address + place.size - places.back().address;
    } else {
      places.push_back(place);
    }
    last = &region;
  }
  return places;
}

std::vector<Bar> selected_by(const std::string& selector, const Layout& layout,
                             std::span<const Region> regions) {
  constexpr std::string_view kPort = "port:";
  const bool is_port = selector.starts_with(kPort);
  const auto address =
      parse_number(selector.substr(is_port ? kPort.size() : 0));
  if (!address) {
    return places_of(layout, regions, [&](const Region& region) {
      return !region.type.empty() &&
             fnmatch(selector.c_str(), region.type.c_str(), 0) == 0;
    });
  }
  const auto there = std::ranges::find_if(regions, [&](const Region& region) {
    return holds(region.place, *address, is_port);
  });
  return places_of(layout, regions, [&](const Region& region) {
    return there != regions.end() &&
           (there->path.empty() ? &region == &*there
                                : region.path == there->path);
  });
}

/// False if some found no room.
bool append_functions(Layout& layout, std::span<const Bar> places) {
  while (!places.empty() && layout.count < kMaxFunctions) {
    const std::size_t count = std::min<std::size_t>(places.size(), kBarCount);
    Function& function = layout.functions[layout.count++] = {.is_pci = false};
    std::ranges::copy(places.first(count), function.bars.begin());
    places = places.subspan(count);
  }
  return places.empty();
}

}  // namespace

std::optional<std::uint16_t> function_in(std::string_view selector) {
  constexpr std::string_view kPrefix = "pci:";
  if (!selector.starts_with(kPrefix)) {
    return std::nullopt;
  }
  const std::string_view place = selector.substr(kPrefix.size());
  const std::size_t dot = std::min(place.find('.'), place.size());
  const auto slot = parse_number(fmt::format("0x{}", place.substr(0, dot)));
  const auto function =
      parse_number(place.substr(std::min(dot + 1, place.size())));
  if (!slot || *slot >= 32 || !function || *function >= 8) {
    throw UserError(
        fmt::format("expected a slot and a function, as in pci:1f.0, not {}",
                    excerpt(selector)));
  }
  return *slot << 3 | *function;
}

void add_regions(Layout& layout, std::span<const Region> regions,
                 std::span<const std::string> selectors) {
  if (selectors.empty()) {
    append_functions(layout, places_of(layout, regions, [](const Region& r) {
                       return r.path.starts_with("/machine/peripheral");
                     }));
  }
  for (const std::string& selector : selectors) {
    if (function_in(selector)) {
      continue;
    }
    const std::vector<Bar> places = selected_by(selector, layout, regions);
    if (places.empty()) {
      throw UserError(fmt::format(
          "no device has further registers that fit {}; 'info mtree -f -o' in "
          "QEMU's monitor lists them",
          excerpt(selector)));
    }
    if (!append_functions(layout, places)) {
      throw UserError(fmt::format(
          "{} selects too much: the limit is {} functions of {} regions",
          excerpt(selector), kMaxFunctions, kBarCount));
    }
  }
}

}  // namespace ringside::proxy::pci

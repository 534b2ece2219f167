#include "harness/kinds/firmware/config/evidence.h"

#include <algorithm>

#include "harness/kinds/firmware/image/thumb.h"
#include "harness/kinds/firmware/image/vector_table.h"

namespace ringside::firmware_config {
namespace {

using image::Image;

/// The initial values that start-up code copies from flash to RAM.
struct Copy {
  std::uint32_t from = 0;
  Range to;

  [[nodiscard]] std::uint32_t source_of(std::uint32_t address) const {
    return from + (address - to.start);
  }
};

/// A copy loop keeps its source, its destination, and its end or length close
/// together in a literal pool. Linkers put the source last in flash, so the
/// best three are those that leave the least of the image over.
std::optional<Copy> find_copy(const Image& image, std::uint32_t entry) {
  constexpr int kStartUpDepth = 2;
  constexpr std::uint32_t kPoolSpan = 32;
  const auto literals = scan_code(image, {entry}, kStartUpDepth).literals;
  std::optional<Copy> best;
  std::size_t least_over = SIZE_MAX;
  for (const auto& [at, from] : literals) {
    const std::size_t available = image.bytes_from(from).size();
    const auto first = literals.lower_bound(at - std::min(at, kPoolSpan));
    const auto last = literals.upper_bound(std::max(at, at + kPoolSpan));
    for (auto to = first; available > 0 && to != last; ++to) {
      if (to->second < 0x10000000 || to->second >= 0x40000000 ||
          image.contains(to->second)) {
        continue;
      }
      for (auto end = first; end != last; ++end) {
        const std::uint32_t size =
            end->second - (end->second >= to->second ? to->second : 0);
        if (size > 0 && size <= available && available - size < least_over) {
          best = Copy{from, {to->second, size}};
          least_over = available - size;
        }
      }
    }
  }
  return best;
}

std::vector<Copy> copies_in(const Image& image, std::uint32_t entry) {
  std::vector<Copy> copies;
  for (const image::Section& section : image.sections) {
    if (section.executable && section.stored_at &&
        section.stored_at != section.address) {
      copies.push_back({*section.stored_at, {section.address, section.size}});
    }
  }
  if (image.sections.empty()) {
    if (const std::optional<Copy> copy = find_copy(image, entry)) {
      copies.push_back(*copy);
    }
  }
  return copies;
}

/// The functions in `copy` that are jumped to or pointed to, as RAM addresses.
std::set<std::uint32_t> functions_in(const Copy& copy, const Image& image,
                                     const image::CodeFacts& code) {
  std::set<std::uint32_t> found;
  const auto consider = [&](std::uint32_t pointer) {
    if (pointer % 2 == 1 && copy.to.contains(pointer) &&
        image::thumb::looks_like_function(
            image.bytes_from(copy.source_of(pointer - 1)))) {
      found.insert(pointer - 1);
    }
  };
  std::copy_if(code.jumps.begin(), code.jumps.end(),
               std::inserter(found, found.end()),
               [&](std::uint32_t target) { return copy.to.contains(target); });
  std::for_each(code.constants.begin(), code.constants.end(), consider);
  for (const image::Segment& segment : image.segments) {
    for (std::size_t at = -segment.address % 4; at + 4 <= segment.bytes.size();
         at += 4) {
      consider(proxy::load_le({&segment.bytes[at], 4}));
    }
  }
  return found;
}

}  // namespace

std::set<std::uint32_t> Evidence::accessed() const {
  std::set<std::uint32_t> addresses = code.loads;
  addresses.insert(code.stores.begin(), code.stores.end());
  return addresses;
}

std::set<std::uint32_t> Evidence::mentioned() const {
  std::set<std::uint32_t> addresses = accessed();
  addresses.insert(code.constants.begin(), code.constants.end());
  return addresses;
}

Evidence gather_evidence(const Image& image, const Config& config) {
  const std::vector<std::uint32_t> handlers =
      handlers_in(image, config.vector_table);
  std::vector<std::uint32_t> roots = {config.entry};
  roots.insert(roots.end(), handlers.begin(), handlers.end());
  const std::vector<std::uint32_t> functions = likely_functions(image);
  roots.insert(roots.end(), functions.begin(), functions.end());
  Evidence evidence{scan_code(image, roots, INT32_MAX), {config.entry}};

  const std::size_t roots_in_flash = roots.size();
  const std::vector<Copy> copies = copies_in(image, config.entry);
  for (const Copy& copy : copies) {
    for (const std::uint32_t at : functions_in(copy, image, evidence.code)) {
      evidence.executed.insert(at);
      roots.push_back(copy.source_of(at));
    }
  }
  if (roots.size() > roots_in_flash) {
    evidence.code = scan_code(image, roots, INT32_MAX);
  }

  for (const image::Section& section : image.sections) {
    if (section.executable) {
      evidence.executed.insert(section.address);
    }
  }
  if (image.sections.empty() && copies.empty()) {
    // With no copy loop to go by, any sign will do.
    evidence.executed.insert(handlers.begin(), handlers.end());
    evidence.executed.insert(evidence.code.jumps.begin(),
                             evidence.code.jumps.end());
  }
  return evidence;
}

}  // namespace ringside::firmware_config

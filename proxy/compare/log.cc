#include "proxy/compare/log.h"

#include <algorithm>

#include "proxy/afl/shared_area.h"

namespace ringside::proxy::compare {
namespace {

constexpr std::size_t kNeighbourhood = 8;
constexpr std::uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;

}  // namespace

void Log::add(std::uint32_t place, unsigned size, bool constant,
              Operands pair) {
  const std::uint64_t identity =
      (place + (constant ? pair.right * kGoldenRatio : 0)) * kGoldenRatio;
  const auto key = static_cast<std::uint32_t>(identity >> 32 | 1);
  for (std::size_t i = 0; i < kNeighbourhood; ++i) {
    Site& site = sites[(key / 2 + i) % sites.size()];
    if (site.key == 0) {
      site = {key, 0, static_cast<std::uint8_t>(size), constant};
    }
    if (site.key != key) {
      continue;
    }
    if (pair.left == pair.right) {
      site.was_equal = true;
    } else if (std::count(site.unequal.begin(), site.unequal.end(), pair) ==
               0) {
      site.unequal[site.count++ % site.unequal.size()] = pair;
    }
    return;
  }
}

const Log::Site* Log::find(std::uint32_t key) const {
  for (std::size_t i = 0; i < kNeighbourhood; ++i) {
    if (const Site& site = sites[(key / 2 + i) % sites.size()];
        site.key == key) {
      return &site;
    }
  }
  return nullptr;
}

Log* Log::inherit() {
  static auto* const log = afl::inherit_shared<Log>();
  return log;
}

void Log::record(std::uint32_t place, unsigned size, bool constant,
                 std::uint64_t left, std::uint64_t right) {
  inherit()->add(place, size, constant, {left, right});
}

bool Log::is_wanted() { return inherit() != nullptr && inherit()->wanted != 0; }

}  // namespace ringside::proxy::compare

#include "harness/kinds/firmware/config/families.h"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace ringside::firmware_config {
namespace {

bool admits(const std::vector<Range>& ranges, std::uint32_t address) {
  return ranges.empty() ||
         std::any_of(ranges.begin(), ranges.end(), [&](const Range& range) {
           return range.contains(address);
         });
}

}  // namespace

const Family* family_named(std::string_view name) {
  for (const Family& family : families()) {
    if (family.name == name) {
      return &family;
    }
  }
  return nullptr;
}

Recognition recognise_family(const Config& config,
                             const std::set<std::uint32_t>& mentioned) {
  const Family::Code code = is_baseline(config.core) ? Family::Code::kBaseline
                                                     : Family::Code::kMainline;
  Recognition best;
  for (const Family& family : families()) {
    if (!admits(family.flash, config.vector_table) ||
        !admits(family.stack, config.initial_sp - 1) ||
        (family.code != Family::Code::kAny && family.code != code)) {
      continue;
    }
    Recognition found{&family};
    for (const Range& mark : family.marks) {
      if (const auto at = mentioned.lower_bound(mark.start);
          at != mentioned.end() && mark.contains(*at)) {
        found.marks.push_back(*at);
      }
    }
    if (family.needs_first_mark &&
        (found.marks.empty() || !family.marks[0].contains(found.marks[0]))) {
      continue;
    }
    if (found.marks.size() >=
        std::max(family.least_marks, best.marks.size() + 1)) {
      best = std::move(found);
    }
  }
  return best;
}

}  // namespace ringside::firmware_config

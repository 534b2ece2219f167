#include "harness/kinds/firmware/boot/lesson.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "harness/kinds/firmware/config/names.h"
#include "harness/kinds/firmware/config/regions.h"
#include "harness/kinds/firmware/engine/doubts.h"

namespace ringside::firmware {
namespace {

using firmware_config::Config;
using firmware_config::kKiB;
using firmware_config::kMiB;
using firmware_config::Range;
using firmware_config::Region;

/// Where the architecture has memory and devices outside the chip.
constexpr Range kExternal{0x60000000, 0x80000000};

/// One access shows no size. External banks are large, and near the chip's own
/// memory the gaps that catch overflows should stay.
Region region_for(const Lesson& lesson) {
  const bool external = kExternal.contains(lesson.value);
  const auto around = [&](std::uint64_t inside, std::uint64_t outside) {
    return rounded_out(Range{lesson.value, 1}, external ? outside : inside);
  };
  switch (lesson.kind) {
    case Lesson::Kind::kRam:
      return {"added_ram", Region::Kind::kRam, around(128 * kKiB, 32 * kMiB)};
    case Lesson::Kind::kFlash:
      return {"added_flash", Region::Kind::kFlash, around(2 * kMiB, 16 * kMiB),
              false};
    case Lesson::Kind::kRom:
      return {"added_rom", Region::Kind::kRom, around(16 * kKiB, 16 * kKiB),
              false};
    default:
      return {"added_registers", Region::Kind::kPeripheral,
              around(4 * kKiB, kMiB)};
  }
}

void add_region(const Lesson& lesson, std::vector<Region>& regions) {
  // An alias of flash and a vendor's area were guesses, and give way.
  std::erase_if(regions, [&](const Region& region) {
    return region.range.contains(lesson.value) &&
           (lesson.kind == Lesson::Kind::kRam
                ? region.kind == Region::Kind::kAlias
                : lesson.kind == Lesson::Kind::kRom &&
                      region.name.starts_with("factory"));
  });
  if (region_at(regions, lesson.value) == nullptr) {
    add_where_free(regions, region_for(lesson));
  }
  std::sort(regions.begin(), regions.end(),
            [](const Region& a, const Region& b) {
              return a.range.start < b.range.start;
            });
}

void permit(const Lesson& lesson, std::vector<Region>& regions) {
  for (Region& region : regions) {
    if (region.range.contains(lesson.value)) {
      (lesson.kind == Lesson::Kind::kWritable ? region.writable
                                              : region.executable) = true;
    }
  }
}

void change(const Lesson& lesson, Config& config) {
  using namespace firmware_config;
  switch (lesson.kind) {
    case Lesson::Kind::kExecutable:
    case Lesson::Kind::kWritable:
      permit(lesson, config.regions);
      break;
    case Lesson::Kind::kCore:
      config.core = static_cast<firmware_config::Core>(
          lesson.value % std::size(kNames<firmware_config::Core>));
      break;
    case Lesson::Kind::kPriorityBits:
      config.priority_bits =
          std::clamp(lesson.value, kFewestPriorityBits, kMostPriorityBits);
      break;
    case Lesson::Kind::kMpuRegions:
      config.mpu_regions = std::min(lesson.value, kMostMpuRegions);
      break;
    case Lesson::Kind::kAlarm:
      if (auto& never = config.interrupts.never;
          lesson.value >= kFirstInterrupt &&
          lesson.value < LIBQEMU_MAX_EXCEPTIONS &&
          std::count(never.begin(), never.end(), lesson.value) == 0) {
        never.push_back(lesson.value);
      }
      break;
    case Lesson::Kind::kSemihosting:
      config.semihosting = true;
      break;
    case Lesson::Kind::kSameValueStores:
      config.same_value_stores = true;
      break;
    case Lesson::Kind::kOptions:
      for (const auto& [address, word] : lesson.words) {
        config.chip.factory_words[address] = word;
      }
      break;
    case Lesson::Kind::kTakesNoInput:
      break;
    default:
      add_region(lesson, config.regions);
  }
}

}  // namespace

bool apply(const Lesson& lesson, Config& config) {
  Config changed = config;
  change(lesson, changed);
  for (std::size_t i = 0; i < changed.regions.size(); ++i) {
    if (region_problem(changed.regions, i)) {
      return false;
    }
  }
  return std::exchange(config, changed) != changed;
}

std::string_view key_of(const Lesson& lesson) {
  return lesson.kind < Lesson::Kind::kCore ||
                 lesson.kind == Lesson::Kind::kOptions
             ? "regions"
         : lesson.kind == Lesson::Kind::kTakesNoInput
             ? ""
             : Lesson::kNames[static_cast<std::size_t>(lesson.kind)];
}

std::string describe(const Lesson& lesson) {
  const auto added = [&](const char* what) {
    return fmt::format("start-up uses {:#010x}, so {} added there",
                       lesson.value, what);
  };
  switch (lesson.kind) {
    case Lesson::Kind::kRam:
      return added("RAM is");
    case Lesson::Kind::kFlash:
      return added("erased flash is");
    case Lesson::Kind::kRegisters:
      return added("peripheral registers are");
    case Lesson::Kind::kRom:
      return added("ROM whose calls return is");
    case Lesson::Kind::kExecutable:
      return fmt::format(
          "start-up runs code at {:#010x}, so that region is made executable",
          lesson.value);
    case Lesson::Kind::kWritable:
      return fmt::format(
          "start-up stores to flash at {:#010x}, so that region is made "
          "writable",
          lesson.value);
    case Lesson::Kind::kCore:
      return fmt::format(
          "start-up needs a {}",
          name_of(static_cast<firmware_config::Core>(lesson.value)));
    case Lesson::Kind::kPriorityBits:
      return fmt::format("start-up expects {} bits in an interrupt's priority",
                         lesson.value);
    case Lesson::Kind::kMpuRegions:
      return fmt::format("start-up expects an MPU with {} regions",
                         lesson.value);
    case Lesson::Kind::kAlarm:
      return fmt::format(
          "start-up does not come back from the handler of IRQ {}, so it is "
          "not raised",
          lesson.value - kFirstInterrupt);
    case Lesson::Kind::kSemihosting:
      return "start-up makes semihosting calls, so they are answered";
    case Lesson::Kind::kSameValueStores:
      return "start-up copies flash onto itself, so stores that change nothing "
             "are let through";
    case Lesson::Kind::kOptions:
      return "a first boot programs option bytes and resets, so they start out "
             "programmed";
    case Lesson::Kind::kTakesNoInput:
      break;
  }
  return "the firmware runs but reads no input, so there is little to fuzz";
}

}  // namespace ringside::firmware

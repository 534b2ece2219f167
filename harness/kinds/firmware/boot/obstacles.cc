#include "harness/kinds/firmware/boot/obstacles.h"

#include "harness/kinds/firmware/config/regions.h"
#include "harness/kinds/firmware/engine/doubts.h"
#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::firmware {
namespace {

using firmware_config::Region;
using Lessons = std::vector<Lesson>;
using CoreName = firmware_config::Core;

// In the Configurable Fault Status Register.
constexpr std::uint32_t kFetchError = 1 << 8;
constexpr std::uint32_t kStackingError = 1 << 12;
constexpr std::uint32_t kUnknownInstruction = 1 << 16 | 1 << 19 | 1 << 24;

constexpr std::uint32_t kPeripherals = 0x40000000;
/// What lies this near to a bank, or to either end of the address space, is
/// part of it.
constexpr std::uint32_t kNear = 0x1000;

Lessons larger_cores(CoreName core) {
  Lessons lessons;
  for (const CoreName larger :
       {CoreName::kM4, CoreName::kM7, CoreName::kM33, CoreName::kM55}) {
    if (core == CoreName::kM23 ? larger >= CoreName::kM33 : larger > core) {
      lessons.push_back(
          {Lesson::Kind::kCore, static_cast<std::uint32_t>(larger)});
    }
  }
  return lessons;
}

Lessons for_store_to_flash(const Core& core, std::uint32_t address) {
  Lessons lessons = {{Lesson::Kind::kSameValueStores}};
  const Region* seen = region_at(core.config().regions, address);
  if (seen->kind == Region::Kind::kAlias) {
    // The chip has tightly coupled RAM there.
    lessons.push_back({Lesson::Kind::kRam, address});
  } else if (seen->kind == Region::Kind::kFlash) {
    lessons.push_back({Lesson::Kind::kWritable, address});
  }
  return lessons;
}

Lessons for_access(const Core& core, std::uint32_t address, bool is_load) {
  if (core.region_at(address) != nullptr) {
    return for_store_to_flash(core, address);
  }
  if (address + kNear < kNear) {
    return {};
  }
  const Region* below = core.region_at(address - kNear);
  if (is_load && below != nullptr && below->kind == Region::Kind::kFlash) {
    return {{Lesson::Kind::kFlash, address}};
  }
  if (!is_load || core.is_ram(address - kNear)) {
    return {{Lesson::Kind::kRam, address}, {Lesson::Kind::kRegisters, address}};
  }
  Lessons lessons = {{Lesson::Kind::kRegisters, address},
                     {Lesson::Kind::kRam, address}};
  if (address < kPeripherals) {
    lessons.push_back({Lesson::Kind::kRom, address});
  }
  return lessons;
}

Lessons for_jump(const Core& core, std::uint32_t address) {
  const Region* region = core.region_at(address);
  if (region != nullptr && region->kind != Region::Kind::kPeripheral) {
    // Neither erased flash nor untouched RAM holds code.
    const std::uint32_t code = core.word_at(address).value_or(0);
    return code != 0 && code != ~0U
               ? Lessons{{Lesson::Kind::kExecutable, address}}
               : Lessons();
  }
  return address >= kNear && address < kPeripherals
             ? Lessons{{Lesson::Kind::kRom, address}}
             : Lessons();
}

Lessons for_fault(const Core& core) {
  const LibqemuRegisters registers = core.registers();
  const std::uint32_t instruction =
      core.word_at(registers.r[15]).value_or(0) & 0xffff;
  if ((registers.cfsr & kBusError) != 0) {
    return for_access(core, registers.fault_address,
                      image::thumb::is_load(instruction));
  }
  if ((registers.cfsr & kFetchError) != 0) {
    return for_jump(core, registers.r[15]);
  }
  if ((registers.cfsr & kStackingError) != 0) {
    return for_access(core, registers.r[13] - 4, false);
  }
  if (instruction == image::thumb::kSemihostingCall) {
    return {{Lesson::Kind::kSemihosting}};
  }
  const bool meant_to_fault = instruction >> 8 == 0xde || instruction == 0xffff;
  return (registers.cfsr & kUnknownInstruction) != 0 && !meant_to_fault
             ? larger_cores(core.config().core)
             : Lessons();
}

Lessons for_reset(const Core& core) {
  Lesson lesson{Lesson::Kind::kOptions};
  for (const std::uint32_t address : core.expectations.option_words) {
    if (const auto word = core.word_at(address); word && word != ~0U) {
      lesson.words[address] = *word;
    }
  }
  return lesson.words.empty() ? Lessons() : Lessons{lesson};
}

}  // namespace

Lessons remedies_for(Core& core, Ending ending) {
  Lessons lessons;
  if (ending == Ending::kFault || ending == Ending::kLockup) {
    lessons = for_fault(core);
  } else if (ending == Ending::kNotExecutable) {
    lessons = for_jump(core, core.registers().r[15]);
  }
  if (ending == Ending::kResetRequested) {
    lessons = for_reset(core);
  }
  // An RTOS that has counted the bits asserts that they are the chip's.
  if (lessons.empty() && core.expectations.counts_priority_bits) {
    for (const std::uint32_t bits : {4, 3, 5, 2, 6, 7, 8}) {
      lessons.push_back({Lesson::Kind::kPriorityBits, bits});
    }
  }
  return lessons;
}

}  // namespace ringside::firmware

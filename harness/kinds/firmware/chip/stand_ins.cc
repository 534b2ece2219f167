#include "harness/kinds/firmware/chip/stand_ins.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <vector>

#include "harness/kinds/firmware/chip/roms.h"
#include "harness/kinds/firmware/chip/semihosting.h"
#include "harness/kinds/firmware/engine/core.h"
#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::firmware {
namespace {

using firmware_config::Region;
using image::thumb::field;
using Maker = firmware_config::Chip::StandIns;

constexpr std::size_t kMostRemarks = 16;
/// A jump below this is through a null pointer, even where ROM is at 0.
constexpr std::uint32_t kNullJumpReach = 0x100;

/// Firmware finds most ROM functions through tables of pointers to tables. If
/// each word holds its own address, any such chain ends in the ROM.
std::vector<std::uint32_t> pointing_at_itself(
    const firmware_config::Range& rom) {
  std::vector<std::uint32_t> words(rom.size / 4);
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] = rom.start + 4 * i;
  }
  return words;
}

/// For an RP2350's coprocessors: 0 for pins, 4 and 5 for doubles, and 7 for
/// checks against glitches. Nothing for any other instruction.
std::optional<std::uint32_t> coprocessor_of(std::uint32_t instruction) {
  const std::uint32_t number = field(instruction, 24, 4);
  const bool transfers =
      (instruction & 0xef00) == 0xee00 || (instruction & 0xefe0) == 0xec40;
  return transfers && (number == 0 || number == 4 || number == 5 || number == 7)
             ? std::optional(number)
             : std::nullopt;
}

/// xPSR after one more instruction of an IT block.
std::uint32_t advance_condition(std::uint32_t xpsr) {
  constexpr std::uint32_t kBits = 0x0600'fc00;
  std::uint32_t state = field(xpsr, 10, 6) << 2 | field(xpsr, 25, 2);
  state = state % 8 == 0 ? 0 : (state & 0xe0) | (state << 1 & 0x1f);
  return (xpsr & ~kBits) | state >> 2 << 10 | (state & 3) << 25;
}

}  // namespace

void StandIns::load() {
  for (const Region& region : config_.regions) {
    if (region.kind == Region::Kind::kRom) {
      const std::vector<std::uint32_t> words =
          has_sio() && region.range.start == 0
              ? rp2_rom(config_.chip.stand_ins, region.range.size)
              : pointing_at_itself(region.range);
      core_.qemu().load(region.range.start, words.data(), region.range.size);
    }
  }
  for (const auto& [address, word] : config_.chip.factory_words) {
    core_.qemu().load(address, &word, sizeof word);
  }
}

bool StandIns::has_code_at(std::uint32_t address) const {
  return has_sio() && kRp2Code.contains(address);
}

bool StandIns::replaces(std::uint32_t address) const {
  const bool coprocessors = config_.chip.stand_ins == Maker::kRp2350;
  if (!config_.semihosting && !coprocessors) {
    return false;
  }
  const std::uint32_t instruction = core_.word_at(address).value_or(0);
  return (config_.semihosting &&
          field(instruction, 0, 16) == image::thumb::kSemihostingCall) ||
         (coprocessors && coprocessor_of(instruction));
}

Call StandIns::replace_instruction(std::uint32_t address) {
  const std::uint32_t instruction = core_.word_at(address).value_or(0);
  const auto coprocessor = coprocessor_of(instruction);
  Call call = coprocessor ? Call() : serve_semihosting(core_);
  if (call.then != Call::Then::kGoOn) {
    return call;
  }
  // What is read from a coprocessor is 0: by MRRC in two registers, or by MRC.
  const auto clear = [&](std::uint32_t number) {
    if (number < 13) {
      core_.live_registers()[number] = 0;
    }
  };
  if (coprocessor && (instruction & 0xeff0) == 0xec50) {
    clear(field(instruction, 28, 4));
    clear(field(instruction, 0, 4));
    if (*coprocessor == 4) {
      call.remark =
          "the RP2350's coprocessor for doubles is not emulated, and gives 0";
    }
  } else if (coprocessor && (instruction & 0x0010'ef10) == 0x0010'ee10) {
    clear(field(instruction, 28, 4));
  }
  const LibqemuDebugger& registers = *core_.qemu().debugger;
  registers.set_register(
      LIBQEMU_XPSR, advance_condition(registers.get_register(LIBQEMU_XPSR)));
  registers.set_register(15, address + (coprocessor ? 4 : 2));
  return call;
}

std::optional<Call> StandIns::call_rom(std::uint32_t address) {
  const Region* region = core_.region_at(address);
  const Maker maker = config_.chip.stand_ins;
  if (region == nullptr || address < kNullJumpReach) {
    return std::nullopt;
  }
  if (maker == Maker::kStm32 && region->kind == Region::Kind::kFlash) {
    const auto reset = config_.chip.factory_words.find((address & ~0x3ffU) + 4);
    return reset != config_.chip.factory_words.end() &&
                   reset->second == address + 1
               ? std::optional(Call{Call::Then::kReset})
               : std::nullopt;
  }
  if (region->kind != Region::Kind::kRom) {
    return std::nullopt;
  }
  if (has_sio() && region->range.start == 0) {
    return call_rp2_rom(core_, address);
  }
  if (auto call =
          maker == Maker::kLpc ? call_lpc_rom(core_, address) : std::nullopt) {
    return call;
  }
  return unknown_rom_call(core_, address);
}

std::optional<Call::Then> StandIns::carry_out(std::uint32_t address) {
  std::optional<Call> call;
  if (core_.may_execute(address)) {
    call = replaces(address) ? std::optional(replace_instruction(address))
                             : std::nullopt;
  } else if (call = call_rom(address);
             call && call->then == Call::Then::kGoOn) {
    core_.qemu().return_to_caller(nullptr);
  }
  if (call && !call->remark.empty() && remarks.size() < kMostRemarks) {
    remarks.insert(call->remark);
  }
  return call ? std::optional(call->then) : std::nullopt;
}

bool StandIns::write(std::uint32_t address, std::uint32_t value) {
  const firmware_config::Chip& chip = config_.chip;
  if (has_sio()) {
    state.sio.write(address, value);
  } else if (is_nrf()) {
    state.nrf.write(address, value);
  }
  if (address == chip.erase_register && address != 0) {
    core_.program_flash(value - value % chip.page_size,
                        proxy::Bytes(chip.page_size, 0xff));
  }
  return std::count(chip.flash_keys.begin(), chip.flash_keys.end(), address) !=
         0;
}

Call unknown_rom_call(Core& core, std::uint32_t address) {
  core.live_registers()[0] = 0;
  return {.remark = fmt::format(
              "the firmware calls the chip's ROM at {:#010x}, which no image "
              "holds; the call returns 0 and does nothing",
              address)};
}

}  // namespace ringside::firmware

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "harness/kinds/firmware/chip/call.h"
#include "harness/kinds/firmware/config/config.h"

// Each maker's ROM, for stand_ins.cc. A call takes its arguments from the core
// and leaves its result there; the caller then returns to the firmware.

namespace ringside::firmware {

class Core;

Call unknown_rom_call(Core& core, std::uint32_t address);

/// In-application programming. Nothing for any other call.
std::optional<Call> call_lpc_rom(Core& core, std::uint32_t address);

/// The part of an RP2040's or an RP2350's ROM that the core runs itself.
inline constexpr firmware_config::Range kRp2Code{0x400, 0x40};
/// The `size` bytes of that ROM.
std::vector<std::uint32_t> rp2_rom(firmware_config::Chip::StandIns chip,
                                   std::size_t size);
/// Nothing for an address that none of its tables gives.
std::optional<Call> call_rp2_rom(Core& core, std::uint32_t address);

}  // namespace ringside::firmware

#pragma once

#include <optional>
#include <string>

#include "harness/kinds/firmware/engine/blame.h"
#include "harness/kinds/firmware/engine/engine.h"

// Why a crash that has just ended a run may be the emulator's fault.

namespace ringside::firmware {

inline constexpr std::uint32_t kFirstInterrupt = 16;
/// An access below this went through a null pointer.
inline constexpr std::uint32_t kNullReach = 0x400;

/// The unmapped address that the firmware used, if it was written to use it.
std::optional<std::uint32_t> missing_memory(Core& core, Ending ending);

/// Why the real device may not crash so. Empty if there is no reason.
std::string doubt_about(Core& core, const Engine& engine, Ending ending);

}  // namespace ringside::firmware

#pragma once

#include <optional>

#include "harness/kinds/firmware/engine/engine.h"
#include "harness/kinds/firmware/engine/unwinder.h"

// The access behind a crash that has just ended a run.

namespace ringside::firmware {

/// PRECISERR, in the Configurable Fault Status Register.
inline constexpr std::uint32_t kBusError = 1 << 9;

/// Where the firmware went: the address of a bad access, or else of the code.
std::uint32_t bad_address(const LibqemuRegisters& registers);

/// The store that is to blame, if the run was checked and one is.
std::optional<Checker::Violation> root_cause(Core& core, const Engine& engine,
                                             Ending ending);

/// Gives `execution` the title of that store, and its backtrace in place of the
/// one that the run ended with.
void blame(const Checker::Violation& violation, const Unwinder& unwinder,
           target::Execution& execution);

}  // namespace ringside::firmware

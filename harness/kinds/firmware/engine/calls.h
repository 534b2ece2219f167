#pragma once

#include "harness/kinds/firmware/engine/core.h"

// Hands the input's messages to the target's `function`, or answers the calls
// of its `inject` with them.

namespace ringside::firmware {

/// Leaves what the firmware was doing for good. It next stops as if the
/// function had returned.
void begin_calls(Core& core);

/// At a stop: whether the firmware is due its next message there.
bool wants_message(const Core& core);
/// Gives it that, and goes on. False if the input has no more.
bool pass_message(Core& core);

/// Whether an access there has run off the end of the function's input.
bool is_past_message(const firmware_config::Config& config,
                     std::uint32_t address);

}  // namespace ringside::firmware

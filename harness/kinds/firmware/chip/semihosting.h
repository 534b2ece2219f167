#pragma once

#include "harness/kinds/firmware/chip/call.h"

namespace ringside::firmware {

class Core;

/// Answers the `bkpt 0xab` that the core is at, as a debugger would on a host
/// that has a console and nothing else. What is printed becomes the firmware's
/// output. No file is opened, no command is run, and the clock is the
/// machine's.
Call serve_semihosting(Core& core);

}  // namespace ringside::firmware

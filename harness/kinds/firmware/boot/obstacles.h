#pragma once

#include <vector>

#include "harness/kinds/firmware/boot/lesson.h"
#include "harness/kinds/firmware/engine/engine.h"

namespace ringside::firmware {

/// Changes to the machine, any one of which might get start-up past where it
/// has just crashed or hung. The likeliest come first.
std::vector<Lesson> remedies_for(Core& core, Ending ending);

}  // namespace ringside::firmware

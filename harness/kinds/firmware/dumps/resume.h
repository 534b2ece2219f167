#pragma once

#include "harness/kinds/firmware/dumps/scene.h"
#include "harness/kinds/firmware/engine/core.h"

namespace ringside::chip_dump {

/// Lays a dump over a core that has booted as far as it can. Gives a line for
/// each thing that the dump lacks. Throws UserError.
std::vector<std::string> resume(firmware::Core& core, const Scene& scene);

}  // namespace ringside::chip_dump

#pragma once

#include "harness/kinds/firmware/boot/trial.h"

namespace ringside::firmware {

/// Looks for answers that get through start-up, and sets the `best`,
/// `obstacles`, `boot` and `start` of `trial`. The same image always gives the
/// same result.
///
/// It makes a dozen attempts, each with guesses of its own. It then takes the
/// best, and answers one of its reads after another differently: that mends a
/// start-up that ended in an error, or that went on without a device whose
/// probe failed.
void search_boot_input(Core& core, Engine& engine, const Outset& origin,
                       Trial::Effort effort, const Script& script,
                       Trial& trial);

}  // namespace ringside::firmware

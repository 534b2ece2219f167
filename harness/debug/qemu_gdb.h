#pragma once

#include "harness/target/blueprint.h"

// gdb on the process that holds QEMU, for a device's finding.

namespace ringside::debug {

/// Finds the step at which `input` fails, and runs gdb on a worker that stops
/// just before it. Throws UserError if no step fails.
void open_gdb_on_qemu(const target::Blueprint& blueprint,
                      const target::Input& input);

/// That worker: takes `steps` steps, traps, and takes the next.
void host_for_gdb(const target::Blueprint& blueprint,
                  const support::Path& scratch, std::uint64_t steps);

}  // namespace ringside::debug

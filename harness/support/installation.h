#pragma once

#include <string>

#include "harness/support/files.h"
#include "harness/support/qemu_builds.h"

// Where Ringside's other parts are, found from the running program. They lie
// either in a checkout's build folder or under a prefix, which may be moved.

namespace ringside::support {

/// For a user's own program, with targets that only it can host. It finds the
/// other parts through the `ringside` in PATH. Call it before all below.
void host_targets_in_this_program();

bool is_installed();
/// The build folder, or PREFIX/lib/ringside.
const Path& program_folder();

/// The program that hosts a target. The sanitized one has AddressSanitizer's
/// runtime linked in, which a sanitized libqemu needs.
Path worker_program(bool sanitized);
Path mutator_library();
/// What is preloaded into a hosted program.
Path hosted_runtime();

/// The start inputs of a built-in target. It need not exist.
Path corpus_folder(const std::string& target);

/// Where one of QEMU's sources is now, given its path when it was compiled.
Path qemu_source(const std::string& recorded);

/// What to do about a part that is missing or stale, to end a message with.
std::string how_to_repair();
/// The same, for a part that scripts/build makes when given `options`.
std::string how_to_build(const std::string& options);

}  // namespace ringside::support

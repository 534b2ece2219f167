#pragma once

#include "harness/cli/command_line.h"

namespace ringside::cli {

void add_inspect(CommandLine& line);
void add_rings(CommandLine& line, CLI::App& command);

/// What was pending in a guest's memory dump. Nothing if `file` is none, or the
/// target takes none. It may run the target, to learn what payload is needed.
std::optional<target::Input> load_guest_dump(const target::Blueprint& blueprint,
                                             const support::Path& file,
                                             const Arguments& arguments);

}  // namespace ringside::cli

#pragma once

#include "harness/cli/command_line.h"

namespace ringside::cli {

void add_debug(CommandLine& line);

}  // namespace ringside::cli

#pragma once

#include <vector>

#include "harness/target/kind.h"

namespace ringside::cli {

/// The whole of `ringside`, with `own_kinds` of target besides its usual ones.
/// Returns the exit code. The program is started again for each worker, so call
/// this first, with one thread.
int main(int argc, char** argv,
         const std::vector<target::Kind>& own_kinds = {});

}  // namespace ringside::cli

#pragma once

#include "harness/process/supervisor.h"
#include "harness/target/execution.h"

namespace ringside::process {

/// Without the C library's and sanitizers' frames, if there are others.
target::Backtrace own_frames(const target::Backtrace& backtrace);

/// `backtrace` is that of the ending's task, which must still be stopped.
target::Execution diagnose(const Ending& ending, const Program& program,
                           target::Backtrace backtrace, std::string output);

/// Tells the user that the program did not get to its input, and what to try.
std::string explain_failed_start(const Ending& ending, const Program& program,
                                 const target::Execution& execution);

}  // namespace ringside::process

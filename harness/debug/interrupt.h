#pragma once

// Ctrl-C ends a command, however often it comes, and never the debugger.

namespace ringside::debug {

/// From now on SIGINT sets a flag, and cuts short a system call that waits.
void catch_ctrl_c();
bool ctrl_c_pressed();
void forget_ctrl_c();

}  // namespace ringside::debug

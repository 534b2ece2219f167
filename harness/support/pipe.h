#pragma once

#include <fcntl.h>
#include <unistd.h>

#include "harness/support/fd.h"
#include "proxy/error.h"

namespace ringside::support {

/// Both ends close on exec.
struct Pipe {
  Pipe() {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
      throw proxy::HarnessError::from_errno("making a pipe");
    }
    reader = Fd(ends[0]);
    writer = Fd(ends[1]);
  }

  Fd reader;
  Fd writer;
};

}  // namespace ringside::support

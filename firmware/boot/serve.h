// What the programs in this folder share. Each is hard to start in one way, and
// then serves the UART.
#pragma once

#include "common/console.h"
#include "common/runtime.h"

/// As vendors' libraries do when start-up fails.
static NOINLINE __attribute__((unused)) _Noreturn void give_up(void) {
  disable_interrupts();
  for (;;) {
  }
}

/// The byte `!` reaches a failure point.
static NOINLINE __attribute__((unused)) _Noreturn void serve(void) {
  print("serving\n");
  for (;;) {
    ASSERT(read_byte() != '!');
  }
}

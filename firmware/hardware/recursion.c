// The byte 'r' starts a recursion, which is a real bug. It overwrites a pointer
// among the globals before it comes to the end of RAM.

#include "hardware/hardware.h"

static void (*volatile on_step)(void);

static void nothing(void) {}

static NOINLINE uint32_t descend(uint32_t depth) {
  volatile uint32_t local = depth;
  on_step();
  return depth == 0 ? 0 : descend(depth + 1) + local;
}

int main(void) {
  on_step = nothing;
  for (;;) {
    if (read_byte() == 'r') {
      descend(1);
    }
  }
}

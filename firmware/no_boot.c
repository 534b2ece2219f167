// Fails during start-up, before any input, in a way that no setting of the
// machine mends.

#include "common/console.h"
#include "common/runtime.h"

NOINLINE static void check_board(void) { __builtin_trap(); }

int main(void) {
  void (*volatile check)(void) = check_board;
  check();
  for (;;) {
    print_char((char)read_byte());
  }
}

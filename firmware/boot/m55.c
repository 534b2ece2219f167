// Runs a loop with ARMv8.1-M's instructions for loops.

#include "boot/serve.h"

int main(void) {
  uint32_t sum = 0;
  __asm__ volatile("dls lr, %1\n 1: adds %0, #2\n le lr, 1b"
                   : "+l"(sum)
                   : "r"(21)
                   : "lr", "cc");
  if (sum != 42) {
    give_up();
  }
  serve();
}

// Ends in an error loop that does more than it, unless the clock is just so.

#include "boot/serve.h"

/// With interrupts off, as mbed's is.
static NOINLINE _Noreturn void blink_for_ever(void) {
  disable_interrupts();
  for (;;) {
    while (!(SENSOR_DATA & 1)) {
    }
    print_hex(BUTTON_STATE & 1, 1);
  }
}

int main(void) {
  if ((CLOCK_STATUS & 0xfff) != 0x5a3) {
    give_up();
  }
  if (CLOCK_PLL_STATUS >> 16 != 0x2c17) {
    blink_for_ever();
  }
  serve();
}

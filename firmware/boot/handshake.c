// It asks for its pins, and gives up unless they are granted. The handler of
// its radio gives up too, whatever it reads, as it does not know the chip's
// timing.

#include "boot/serve.h"

#define PINS_REQUESTED(port) REG32(0x4000b000 + 8 * (port))
#define PINS_GRANTED(port) REG32(0x4000b004 + 8 * (port))

void IRQ1_Handler(void) {
  (void)RADIO_STATUS;
  __builtin_trap();
}

int main(void) {
  for (uint32_t port = 0; port < 24; ++port) {
    PINS_REQUESTED(port) = 0x1234567 * (port + 1);
    if (PINS_GRANTED(port) != PINS_REQUESTED(port)) {
      __builtin_trap();
    }
  }
  enable_irq(RADIO_IRQ);
  for (volatile unsigned wait = 0; wait < 5000; ++wait) {
  }
  serve();
}

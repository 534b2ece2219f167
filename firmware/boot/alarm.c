// The handler for a power failure blinks for ever.

#include "boot/serve.h"

void IRQ0_Handler(void) {
  for (unsigned lamp = 0;; ++lamp) {
    TIMER_PRESCALER = lamp;
  }
}

int main(void) {
  enable_irq(0);
  while (!(CLOCK_STATUS & CLOCK_CRYSTAL_READY)) {
  }
  for (volatile unsigned wait = 0; wait < 5000; ++wait) {
  }
  serve();
}

// A handler's stray byte lands on the address that the core has stacked to
// return to.

#include "obstacles/obstacle.h"

enum { STACKED_PC = 24 };

void IRQ1_Handler(void) {
  volatile uint8_t* frame = __builtin_dwarf_cfa();
  frame[STACKED_PC] ^= RADIO_RECEIVE;
}

int main(void) {
  enable_irq(RADIO_IRQ);
  for (;;) {
    wait_for_interrupt();
  }
}

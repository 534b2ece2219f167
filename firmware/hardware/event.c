// The timer's handler does not expect a match on a channel that is not in use.
// The radio's has a real bug: it cannot take a fortieth byte, whatever that is.

#include "hardware/hardware.h"

static volatile unsigned received;

void IRQ0_Handler(void) { ASSERT((TIMER_FLAGS & 4) == 0); }

void IRQ1_Handler(void) {
  if (RADIO_STATUS & 2) {
    (void)RADIO_RECEIVE;
    ASSERT(++received < 40);
  }
}

int main(void) {
  enable_irq(SENSOR_IRQ);
  enable_irq(RADIO_IRQ);
  for (;;) {
    wait_for_interrupt();
  }
}

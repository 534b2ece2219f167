// The timer's interrupt is allowed from the start, but the timer runs only once
// there is a period to divide by.

#include "hardware/hardware.h"

static volatile uint32_t period;
static volatile bool expired;

void IRQ0_Handler(void) { expired = TIMER_FLAGS & 1; }

int main(void) {
  for (unsigned pin = 0; pin < 32; ++pin) {
    REG32(0x40010000 + 4 * pin) = 1;
  }
  enable_irq(SENSOR_IRQ);
  for (;;) {
    const uint8_t byte = read_byte();
    if (byte == 's') {
      period = 10;
      TIMER_ENABLES = 1;
    }
    ASSERT(!expired || period != 0);
    serve(byte);
  }
}

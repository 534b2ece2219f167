// A handler serves every source whose flag and enable bit are both set, as
// vendors' drivers do. Only one source is in use, and has a callback.

#include "hardware/hardware.h"

static volatile uint32_t ticks;
static void tick(void) { ++ticks; }
static void (*volatile callbacks[3])(void) = {tick};

void IRQ0_Handler(void) {
  for (unsigned source = 0; source < COUNT_OF(callbacks); ++source) {
    const uint32_t bit = 1U << source;
    if ((TIMER_FLAGS & bit) && (TIMER_ENABLES & bit)) {
      TIMER_FLAGS = ~bit;
      callbacks[source]();
    }
  }
}

int main(void) {
  TIMER_ENABLES |= 1;
  enable_irq(SENSOR_IRQ);
  for (;;) {
    serve(read_byte());
  }
}

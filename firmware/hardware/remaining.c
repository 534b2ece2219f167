// It trusts a circular transfer's count of the bytes that remain, as drivers
// do.

#include "hardware/hardware.h"

#define RING_ADDRESS REG32(0x4000901c)
#define RING_REMAINING REG32(0x40009014)
#define RING_CONTROL REG32(0x40009010)

static volatile uint8_t ring[16];

void IRQ1_Handler(void) {
  const uint32_t arrived = sizeof ring - RING_REMAINING;
  for (uint32_t i = 0; i < arrived; ++i) {
    serve(ring[i]);
  }
}

int main(void) {
  RING_REMAINING = sizeof ring;
  RING_ADDRESS = (uintptr_t)ring;
  RING_CONTROL = 1;
  enable_irq(RADIO_IRQ);
  for (;;) {
    wait_for_interrupt();
  }
}

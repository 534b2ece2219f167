// DMA fills two buffers in turn, as an STM32's does, and the goal needs both.

#include "obstacles/obstacle.h"

#define STREAM(offset) REG32(0x40026410 + (offset))

static volatile uint8_t first[16];
static volatile uint8_t second[16];

void IRQ1_Handler(void) {
  if (RADIO_STATUS == 0 && first[0] == 'D' && second[15] == 'B') {
    goal();
  }
}

int main(void) {
  STREAM(0x04) = sizeof first;
  STREAM(0x08) = (uintptr_t)&LINK_DATA;
  STREAM(0x0c) = (uintptr_t)first;
  STREAM(0x10) = (uintptr_t)second;
  STREAM(0x00) = 1U << 18 | 1;
  enable_irq(RADIO_IRQ);
  for (;;) {
    wait_for_interrupt();
  }
}

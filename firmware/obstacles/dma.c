// The input arrives only by DMA.

#include "obstacles/obstacle.h"

static volatile uint8_t frame[16];
static volatile bool received;

void IRQ1_Handler(void) { received = true; }

int main(void) {
  enable_irq(RADIO_IRQ);
  for (;;) {
    DMA_BUFFER = (uintptr_t)frame;
    DMA_COUNT = sizeof frame;
    DMA_CONTROL = 1;
    while (!received) {
      wait_for_interrupt();
    }
    received = false;
    if (RADIO_STATUS == 0 && frame[0] == 'D' && frame[15] == 'A') {
      goal();
    }
  }
}

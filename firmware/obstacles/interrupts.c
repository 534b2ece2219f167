// The handler is ready only long after its interrupt is enabled. A frame then
// needs 24 interrupts with no tick between them, and a pause to end it.

#include "obstacles/obstacle.h"

enum { FRAME_LENGTH = 24, PAUSE_TICKS = 50 };

static void (*volatile on_byte)(void);
static volatile uint32_t length;
static volatile uint32_t silence;

static void count_byte(void) {
  length = silence > 1 ? 1 : length + 1;
  silence = 0;
}

void IRQ1_Handler(void) { on_byte(); }
void SysTick_Handler(void) { silence++; }

int main(void) {
  read_byte();
  enable_irq(RADIO_IRQ);
  for (volatile uint32_t work = 1; work < 0x10000000; work += work / 256 + 1) {
  }
  on_byte = count_byte;
  start_systick(8000);
  while (length < FRAME_LENGTH || silence < PAUSE_TICKS) {
    wait_for_interrupt();
  }
  goal();
  return 0;
}

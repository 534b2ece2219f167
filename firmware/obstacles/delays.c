// A counted loop and a wait for ticks, each far longer than the limits of a
// run.

#include "obstacles/obstacle.h"

static volatile uint32_t ticks;

void SysTick_Handler(void) { ticks++; }

int main(void) {
  if (read_byte() != 'x') {
    return 0;
  }
  for (volatile uint32_t count = 0; count < 500000000; count++) {
  }
  start_systick(72000);
  for (const uint32_t start = ticks; ticks - start < 3600000;) {
  }
  goal();
  return 0;
}

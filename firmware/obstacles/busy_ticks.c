// A tick's handler that takes longer than the time between two ticks.

#include "obstacles/obstacle.h"

static volatile uint32_t digest = 1;

static void work(uint32_t rounds) {
  for (uint32_t round = 0; round < rounds; round++) {
    digest = digest * 33 + round;
  }
}

void SysTick_Handler(void) { work(1000); }

int main(void) {
  if (LINK_DATA != 0x71c4b0a7) {
    return 0;
  }
  start_systick(2000);
  work(1000);
  goal();
  return 0;
}

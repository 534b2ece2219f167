// Gives each of its clocks a short time to come up, by a timer's count.

#include "boot/serve.h"

#define TIMER_COUNT REG32(0x40003024)

static NOINLINE uint32_t now(void) { return TIMER_COUNT; }

#define AWAIT(condition)                              \
  for (const uint32_t began = now(); !(condition);) { \
    if (now() - began > 2) {                          \
      give_up();                                      \
    }                                                 \
  }

int main(void) {
  AWAIT((CLOCK_STATUS & 0x3f00) == 0x0200)
  AWAIT((CLOCK_PLL_STATUS & 0x0f0000f0) == 0x04000000)
  AWAIT((CLOCK_SOURCE & 0xfc) == 0x08)
  serve();
}

// It takes no input and never sleeps. With -DWATCHDOG it drives no pin, and is
// stuck.

#include "hardware/hardware.h"

#define PIN_SET REG32(0x40010810)
#define PIN_CLEAR REG32(0x40010814)
#define WATCHDOG_KEY REG32(0x40003400)

static NOINLINE void pause(void) {
  for (volatile int i = 0; i < 100000; ++i) {
  }
}

int main(void) {
  while (!(CLOCK_STATUS & CLOCK_CRYSTAL_READY)) {
  }
#ifdef WATCHDOG
  for (read_byte();;) {
    WATCHDOG_KEY = 0xaaaa;
  }
#endif
  for (;;) {
    PIN_SET = 1;
    pause();
    PIN_CLEAR = 1;
    pause();
  }
}

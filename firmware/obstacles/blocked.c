// No search gets to `serve` alone. A macro chooses what is in the way.

#include "obstacles/obstacle.h"

static NOINLINE void serve(void) {
  char line[16];
  read_line(line, sizeof line);
  for (const char* c = line; *c != '\0'; c++) {
    LINK_SETTING = (uint32_t)*c * (LINK_SETTING >> 3) + (LINK_STATUS ^ 0x55);
  }
  goal();
}

#if defined(DRIVER)
static volatile uint32_t calibration;

static OPAQUE int start_sensor(void) { return calibration == 0x1234 ? 0 : -5; }

static bool may_serve(void) { return start_sensor() == 0; }
#else
// The controller knows the length of its frames, so no register has it.
static volatile uint8_t frame[24];

static bool may_serve(void) {
  DMA_BUFFER = (uintptr_t)frame;
  return LINK_STATUS == 1 && frame[23] == 'F';
}
#endif

int main(void) {
  do {
    read_byte();
  } while (!may_serve());
  serve();
  return 0;
}

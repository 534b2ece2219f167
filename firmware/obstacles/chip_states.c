// A chip behind SPI is taken through many states. The driver waits a short
// while for each to read back, and no new edge shows how far it has got.

#include "obstacles/obstacle.h"

enum { READ_STATE = 0x81, WRITE_STATE = 0xc2, STATES = 20, PATIENCE = 16 };

static OPAQUE void exchange(uint8_t* bytes, size_t size) {
  for (size_t i = 0; i < size; i++) {
    LINK_DATA = bytes[i];
    while ((LINK_STATUS & 1) == 0) {
    }
    bytes[i] = (uint8_t)LINK_DATA;
  }
}

static NOINLINE uint8_t transact(uint8_t command, uint8_t value) {
  uint8_t bytes[] = {command, value};
  exchange(bytes, sizeof bytes);
  return bytes[1];
}

static NOINLINE bool enter(uint8_t state) {
  transact(WRITE_STATE, state);
  for (int i = 0; i < PATIENCE; i++) {
    if (transact(READ_STATE, 0) == state) {
      return true;
    }
  }
  return false;
}

int main(void) {
  for (;;) {
    read_byte();
    unsigned entered = 0;
    while (enter((uint8_t)(37 * entered + 3))) {
      if (++entered == STATES) {
        goal();
      }
    }
  }
}

// A radio behind SPI. One instruction reads all of its registers and its
// frames, and the first to use that tests only three bits.

#include "obstacles/obstacle.h"

enum { STATE = 0x01, EVENTS = 0x0f, PART = 0x1c, FRAME = 0x20 };

static volatile bool signalled;

void IRQ1_Handler(void) { signalled = true; }

static OPAQUE void fetch(uint8_t command, uint8_t* buffer, size_t size) {
  LINK_DATA = command;
  for (size_t i = 0; i < size; i++) {
    while ((LINK_STATUS & 1) == 0) {
    }
    buffer[i] = (uint8_t)LINK_DATA;
  }
}

static NOINLINE uint8_t read_register(uint8_t number) {
  uint8_t value = 0;
  fetch(number, &value, 1);
  return value;
}

int main(void) {
  static uint8_t frame[12];
  read_byte();
  while ((read_register(STATE) & 7) != 5) {
  }
  if (read_register(PART) != 0x9b) {
    return 0;
  }
  enable_irq(RADIO_IRQ);
  for (;;) {
    while (!signalled) {
      wait_for_interrupt();
    }
    signalled = false;
    if (read_register(EVENTS) & 8) {
      fetch(FRAME, frame, sizeof frame);
      if (frame[0] == 0xc1 && frame[4] == 0xd8 && frame[7] == 0xe5 &&
          frame[11] == 0x97) {
        goal();
      }
    }
  }
}

// It halts on purpose if its radio stays busy for too long. It halts in the
// same place after the byte 'h', and that is a bug.

#include "hardware/hardware.h"

static NOINLINE void halt(void) {
  disable_interrupts();
  for (;;) {
  }
}

static NOINLINE void send(uint8_t byte) {
  for (unsigned tries = 0; RADIO_STATUS & RADIO_BUSY; ++tries) {
    if (tries == 3) {
      halt();
    }
  }
  RADIO_TRANSMIT = byte;
}

int main(void) {
  for (;;) {
    const uint8_t byte = read_byte();
    send(byte);
    if (byte == 'h') {
      halt();
    }
  }
}

// A register that only software changes holds an offset into a buffer.

#include "hardware/hardware.h"

static volatile uint8_t packets[256];

int main(void) {
  LINK_SETTING = 0x40;
  for (;;) {
    const uint8_t byte = read_byte();
    packets[LINK_SETTING] = byte;
    serve(byte);
  }
}

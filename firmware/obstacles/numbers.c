// Magic numbers: in one read, as bytes in either order, and in decimal.

#include "obstacles/obstacle.h"

static volatile uint32_t expected[] = {0x5ac3e19dU, 0x7b21c4f6U, 0xd0946e38U,
                                       8675309};

static NOINLINE uint32_t read_number(bool big_endian) {
  uint32_t number = 0;
  for (unsigned i = 0; i < 4; i++) {
    const uint32_t byte = read_byte();
    number = big_endian ? number << 8 | byte : number >> 8 | byte << 24;
  }
  return number;
}

static NOINLINE uint32_t read_decimal(void) {
  uint32_t number = 0;
  for (uint8_t c = read_byte(); c >= '0' && c <= '9'; c = read_byte()) {
    number = number * 10 + (c - '0');
  }
  return number;
}

int main(void) {
  if (LINK_DATA == expected[0] && read_number(false) == expected[1] &&
      read_number(true) == expected[2] && read_decimal() == expected[3]) {
    goal();
  }
  return 0;
}

// A frame lies in the peripheral's own RAM, as USB and CAN controllers keep
// theirs. It has a magic word, and a sum at its end.

#include "obstacles/obstacle.h"

/// Only the low half of each word is there.
#define PACKET_MEMORY ((const volatile uint32_t*)0x4000a040)

static uint8_t frame[64];

static NOINLINE void copy_out(uint8_t* to, size_t size) {
  for (size_t i = 0; i < size / 2; i++) {
    const uint32_t half = PACKET_MEMORY[i];
    *to++ = (uint8_t)half;
    *to++ = (uint8_t)(half >> 8);
  }
}

static OPAQUE void parse(const volatile uint8_t* bytes, size_t size) {
  uint16_t sum = 0;
  for (size_t i = 0; i < size - 2; i++) {
    sum = (uint16_t)(sum * 31 + bytes[i]);
  }
  if (sum == (bytes[size - 2] << 8 | bytes[size - 1]) && bytes[1] == 'P' &&
      bytes[2] == 'M' && bytes[17] == 0xa7 && bytes[40] == 0x3c) {
    goal();
  }
}

int main(void) {
  for (;;) {
    while ((LINK_STATUS & 1) == 0) {
    }
    copy_out(frame, sizeof frame);
    parse(frame, sizeof frame);
  }
}

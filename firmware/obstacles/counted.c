// Thousands of good answers in a row, with no new coverage on the way.

#include "obstacles/obstacle.h"

int main(void) {
  for (volatile uint32_t sample = 0; sample < 6000; sample++) {
    const uint8_t first = read_byte();
    if (first != 'O' || read_byte() != 'K') {
      return 0;
    }
  }
  goal();
  return 0;
}

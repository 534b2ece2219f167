// It reads a serial number from memory that no inferred map has.

#include "obstacles/obstacle.h"

#define SERIAL_NUMBER REG32(0x7ffe7a10)

int main(void) {
  if (read_byte() == 's') {
    print_hex(SERIAL_NUMBER, 8);
    if (read_byte() == 'g') {
      goal();
    }
  }
  return 0;
}

// The input chooses a pointer, and can make it look like a register's address.

#include "hardware/hardware.h"

int main(void) {
  uint32_t address = 0;
  for (unsigned i = 0; i < 4; ++i) {
    address = address << 8 | read_byte();
  }
  return (int)REG32(address);
}

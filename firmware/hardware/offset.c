// As in a USB controller, a register holds the offset of a table in the
// peripheral's own memory.

#include "hardware/hardware.h"

#define TABLE_OFFSET REG32(0x4000b050)
#define TABLE_ENTRY REG32(0x4000c000 + TABLE_OFFSET)

int main(void) {
  for (;;) {
    serve(read_byte());
    TABLE_OFFSET = 0;
    TABLE_ENTRY = 64;
  }
}

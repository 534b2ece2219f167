// Uses an RP2040's core number, its divider and a function of its ROM.

#include "boot/serve.h"

#define RESETS REG32(0x4000c000)
#define CORE_NUMBER REG32(0xd0000000)
#define DIVIDEND REG32(0xd0000060)
#define DIVISOR REG32(0xd0000064)
#define QUOTIENT REG32(0xd0000070)

typedef uint32_t (*Count)(uint32_t);
typedef Count (*LookUp)(uint32_t table, uint32_t code);

/// Volatile, since the compiler takes so low an address for a null pointer.
static volatile uintptr_t rom_pointers = 0x14;

int main(void) {
  RESETS = 0;
  DIVIDEND = 84;
  DIVISOR = 2;
  const LookUp look_up = (LookUp)(uintptr_t)REG16(rom_pointers + 4);
  const Count count_ones = look_up(REG16(rom_pointers), 'P' | '3' << 8);
  if (CORE_NUMBER != 0 || QUOTIENT != 42 || count_ones(0x70f) != 7) {
    give_up();
  }
  serve();
}

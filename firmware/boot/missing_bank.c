// Waits for its clock, and then fills memory that no inferred map has.

#include "boot/serve.h"

static volatile uint32_t external_bank = 0xc;

int main(void) {
  while (!(CLOCK_STATUS & CLOCK_CRYSTAL_READY)) {
  }
  const uint32_t start = external_bank << 28;
  REG32(start + 0x100000) = 7;
  if (REG32(start + 0x100000) != 7) {
    give_up();
  }
  serve();
}

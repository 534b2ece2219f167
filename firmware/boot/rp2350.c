// Reads an RP2350's core number, at an address that one instruction makes.

#include "boot/serve.h"

#define RESETS REG32(0x40020000)

int main(void) {
  uint32_t core = 0;
  __asm__ volatile("mov.w %0, #0xd0000000\n ldr %0, [%0]" : "=r"(core));
  RESETS = 0;
  if (core != 0) {
    give_up();
  }
  serve();
}

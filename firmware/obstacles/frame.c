// An overflow that stops short of the return address, and changes the caller's
// frame pointer. Both functions have one, since their frames vary in size.

#include "obstacles/obstacle.h"

static volatile uint32_t spare = 4;

static NOINLINE void read_name(void) {
  volatile uint8_t name[8];
  *(volatile uint8_t*)__builtin_alloca(spare) = 0;
  volatile uint8_t* volatile end = name;
  for (unsigned left = LINK_DATA % 32; left > 0; left--) {
    *end++ = (uint8_t)LINK_DATA;
  }
}

int main(void) {
  *(volatile uint8_t*)__builtin_alloca(spare) = 0;
  read_name();
  return 0;
}

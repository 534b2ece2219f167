// An overflow into a pointer to a table of functions. The jump that fails is
// through a word that nothing has written.

#include "obstacles/obstacle.h"

static void greet(void) { print_char('!'); }

static const Handler table[64] __attribute__((aligned(256))) = {greet};

static volatile struct {
  uint8_t name[4];
  const Handler* methods;
} port = {.methods = table};

static NOINLINE void read_name(void) {
  volatile uint8_t* end = port.name;
  for (unsigned left = LINK_DATA % 6; left > 0; left--) {
    *end++ = LINK_DATA & 0xfc;
  }
}

int main(void) {
  read_name();
  port.methods[0]();
  return 0;
}

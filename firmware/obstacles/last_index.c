// A bound is off by one. The one index that is wrong runs no code of its own,
// and harms nothing that is used.

#include "obstacles/obstacle.h"

static volatile uint16_t table[700];
static volatile uint16_t after_table[8];

static OPAQUE void set_entry(unsigned index) {
  if (index <= COUNT_OF(table)) {
    table[index] = 1;
  }
}

int main(void) {
  const unsigned high = read_byte();
  set_entry(high << 8 | read_byte());
  return after_table[0];
}

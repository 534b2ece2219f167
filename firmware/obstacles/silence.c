// Long work that reads nothing and is no delay, with more to read after it.

#include "obstacles/obstacle.h"

static volatile uint32_t digest = 1;

int main(void) {
  if (read_byte() != 's') {
    return 0;
  }
  for (uint32_t round = 0; round < 400000; round++) {
    digest = digest * 33 + round;
  }
  if (LINK_DATA == 0x5e1f7e57) {
    goal();
  }
  return 0;
}

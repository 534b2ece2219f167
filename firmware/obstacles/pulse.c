// A pulse whose width is measured by counting, in other units than it is
// compared in.

#include "obstacles/obstacle.h"

int main(void) {
  if (read_byte() != 'p') {
    return 0;
  }
  uint32_t rounds = 0;
  while (BUTTON_STATE & BUTTON_PRESSED) {
    rounds++;
  }
  const volatile uint32_t microseconds = rounds / 3;
  if (microseconds - 1500 < 1500) {
    goal();
  }
  return 0;
}

// The goal lies on a way through start-up that a good boot does not take.

#include "obstacles/obstacle.h"

int main(void) {
  if ((CLOCK_STATUS & 0xffff) == 0x4d27) {
    goal();
  }
  for (;;) {
    print_char((char)read_byte());
  }
}

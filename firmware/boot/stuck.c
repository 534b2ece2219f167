// Waits for a value that it scrambles, so that no comparison gives it away.

#include "boot/serve.h"

static volatile uint32_t factor = 0x9e3779b1;

int main(void) {
  while (CLOCK_STATUS * factor != 0x12345678 * factor) {
  }
  serve();
}

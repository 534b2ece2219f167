// Calls a ROM that no family has.

#include "boot/serve.h"

static volatile uint32_t rom = 0x0b;

int main(void) {
  ((void (*)(void))(rom << 24 | 0x201))();
  serve();
}

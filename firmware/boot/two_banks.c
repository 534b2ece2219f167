// Its table runs on from the first 4 KiB of flash into the next.

#include "boot/serve.h"

static const uint8_t table[8192] = {[8191] = 1};

int main(void) {
  if (REG8(&table[8191]) != 1) {
    give_up();
  }
  serve();
}

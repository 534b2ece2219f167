// Asks an LPC17xx's ROM for the part's id.

#include "boot/serve.h"

#define POWER_CONTROL REG32(0x400fc0c4)
#define IAP ((void (*)(const uint32_t*, uint32_t*))0x1fff1ff1)

int main(void) {
  static const uint32_t read_part_id = 54;
  uint32_t results[2] = {1, 0};
  POWER_CONTROL = 0;
  IAP(&read_part_id, results);
  if (results[0] != 0 || results[1] == 0) {
    give_up();
  }
  serve();
}

// Reads an nRF52's option page. On a first boot, programs it and resets.

#include "boot/serve.h"

#define BOOTLOADER REG32(0x10001014)
#define RESET_PIN REG32(0x10001200)
#define WRITING_READY REG32(0x4001e400)
#define WRITING_ENABLED REG32(0x4001e504)

int main(void) {
  if (BOOTLOADER != 0xffffffff) {
    ((void (*)(void))REG32(BOOTLOADER + 4))();
  }
  if (RESET_PIN != 18) {
    WRITING_ENABLED = 1;
    RESET_PIN = 18;
    while (!WRITING_READY) {
    }
    request_reset();
  }
  serve();
}

// Counts the NVIC's priority bits, as FreeRTOS does, and expects three.

#include "boot/serve.h"

int main(void) {
  NVIC_PRIORITY(0) = 0xff;
  if (NVIC_PRIORITY(0) != 0xe0) {
    give_up();
  }
  serve();
}

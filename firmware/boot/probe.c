// Serves the UART only if a device has the right id. Otherwise it works on.

#include "boot/serve.h"

static NOINLINE uint8_t read_device(uint8_t number) {
  RADIO_TRANSMIT = number;
  while (RADIO_STATUS & RADIO_BUSY) {
  }
  return RADIO_RECEIVE;
}

int main(void) {
  if (read_device(0) == 0x6a && read_device(1) == 0x39 &&
      read_device(2) == 0xc5) {
    serve();
  }
  for (;;) {
    TIMER_PRESCALER = BUTTON_STATE;
  }
}

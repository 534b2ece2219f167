// A byte comes only with one interrupt of three, and three status registers all
// right. Anything else spoils the message. No comparison shows its length.

#include "obstacles/obstacle.h"

static volatile uint64_t room = 1;

static void spoil(void) { room = 1; }

void IRQ0_Handler(void) { spoil(); }
void IRQ2_Handler(void) { spoil(); }

void IRQ1_Handler(void) {
  static volatile uint8_t last;
  if ((LINK_STATUS & 0x20) && !(RADIO_STATUS & 0x0c) && (LINK_SETTING & 1)) {
    last = RADIO_RECEIVE;
    print_char((char)last);
    room <<= 1;
  } else {
    spoil();
  }
}

int main(void) {
  enable_irq(SENSOR_IRQ);
  enable_irq(RADIO_IRQ);
  enable_irq(BUTTON_IRQ);
  while (!(room & 1ULL << 40)) {
    wait_for_interrupt();
  }
  goal();
  return 0;
}

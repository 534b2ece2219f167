// Arm's MPS2 board with AN385. Its three serial ports lead to the button, the
// collector and the sensors; stock_board.py plays the other end.
#include "board_echo/cmsdk_uart.h"
#include "common/cortex_m.h"
#include "recorder/sample/board.h"

#define BUTTON ((CmsdkUart*)0x40004000)
#define LINK ((CmsdkUart*)0x40005000)
#define SENSORS ((CmsdkUart*)0x40006000)
#define TIMER_CONTROL REG32(0x40000000)
#define TIMER_RELOAD REG32(0x40000008)
#define COUNTER REG32(0x40028018)
#define COUNTER_PRESCALE REG32(0x4002801c)

enum { CLOCKS_A_MICROSECOND = 25, BUTTON_IRQ = 0 };

void board_start(void) {
  cmsdk_start(LINK, 0);
  cmsdk_start(SENSORS, 0);
  COUNTER_PRESCALE = CLOCKS_A_MICROSECOND - 1;
  // It raises nothing. QEMU waits for real time only when a timer falls due,
  // and would otherwise be through a computation before a press could land.
  TIMER_RELOAD = 1999 * CLOCKS_A_MICROSECOND;
  TIMER_CONTROL = 1;
}

void board_enable_interrupts(void) {
  cmsdk_start(BUTTON, CONTROL_RX_INTERRUPT);
  enable_irq(BUTTON_IRQ);
  start_systick(100000 * CLOCKS_A_MICROSECOND);
}

void board_acknowledge_button(void) {
  BUTTON->interrupt_clear = INTERRUPT_RX;
  (void)BUTTON->data;
}

/// A sensor answers a letter with 16 bits.
static int32_t ask(char letter) {
  cmsdk_put(SENSORS, letter);
  uint16_t value = 0;
  for (unsigned shift = 0; shift < 16; shift += 8) {
    while (!(SENSORS->state & STATE_RX_FULL)) {
    }
    value |= SENSORS->data << shift;
  }
  return (int16_t)value;
}

int32_t board_light(void) { return ask('L'); }
int32_t board_temperature(void) { return ask('T'); }
uint16_t board_serial_number(void) { return ask('N'); }
uint32_t board_microseconds(void) { return COUNTER; }

bool board_send(uint8_t byte) {
  if (LINK->state & STATE_TX_FULL) {
    return false;
  }
  LINK->data = byte;
  return true;
}

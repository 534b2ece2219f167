// It has no DMA. It writes back what it read from one register, beside another
// that looks like a count.

#include "hardware/hardware.h"

static struct {
  uint32_t before[64];
  void (*volatile on_byte)(uint8_t byte);
  volatile uint32_t mode;
  uint32_t after[64];
} port;

int main(void) {
  port.on_byte = serve;
  for (;;) {
    const uint32_t control = DMA_BUFFER;
    if (control & RAM_BASE) {
      port.mode = 1;
    }
    DMA_COUNT = 8;
    DMA_BUFFER = control | 0x100;
    port.on_byte(UART_DATA);
  }
}

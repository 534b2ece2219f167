// A unit for the MPS2 AN385 board, to take dumps from. It starts only on a
// board whose identity has the right hash, which no search finds.
//
// Planted bug: the command N copies a name of any length onto the stack. Each
// of the macros below adds a way in which it stops by itself.

#include "board_echo/cmsdk_uart.h"
#include "common/runtime.h"
#include "field_unit/kernel.h"

#define CONSOLE ((CmsdkUart*)0x40004000)
#define SENSOR ((CmsdkUart*)0x40005000)
#define IDENTITY(index) REG32(0x40004fd0 + 4 * (index))
#define GENUINE 0x725cdbb1U

enum { CONSOLE_IRQ = 0, IDENTITY_WORDS = 12, LONGEST_NAME = 8 };

static Queue bus_lock;
static Queue log_lock;
static Queue received;
static uint8_t received_bytes[QUEUE_LENGTH];
static volatile uint32_t samples;
static volatile uint32_t bytes_heard;

static NOINLINE bool is_genuine(void) {
  uint32_t hash = 2166136261U;
  for (unsigned i = 0; i < IDENTITY_WORDS; ++i) {
    hash = (hash ^ IDENTITY(i)) * 16777619U;
    hash ^= hash >> 15;
  }
  return hash == GENUINE;
}

void IRQ0_Handler(void) {
  CONSOLE->interrupt_clear = INTERRUPT_RX;
  ++bytes_heard;
  queue_put(&received, CONSOLE->data);
}

static NOINLINE void read_sensor(void) {
#if defined(STALLED)
  while (!(SENSOR->state & STATE_RX_FULL)) {
  }
#elif defined(DEAF)
  while (bytes_heard == 0) {
  }
#elif defined(LOOPING)
  while (samples == 0) {
  }
#elif defined(FAULTING)
  samples = REG32(0x70000000);
#endif
  ++samples;
}

static void sensor_task(void) {
  for (;;) {
    kernel_sleep(2);
    mutex_take(&bus_lock);
    kernel_sleep(1);
    mutex_take(&log_lock);
    read_sensor();
    mutex_give(&log_lock);
    mutex_give(&bus_lock);
  }
}

static void logger_task(void) {
#ifdef DEADLOCKED
  Queue* const order[] = {&log_lock, &bus_lock};
#else
  Queue* const order[] = {&bus_lock, &log_lock};
#endif
  for (;;) {
    kernel_sleep(2);
    mutex_take(order[0]);
    kernel_sleep(1);
    mutex_take(order[1]);
    CONSOLE->data = '.';
    mutex_give(order[1]);
    mutex_give(order[0]);
  }
}

static NOINLINE void set_name(void) {
  volatile uint8_t name[LONGEST_NAME];
  const uint8_t length = queue_take(&received);
  for (uint8_t i = 0; i < length % 32; ++i) {
    name[i] = queue_take(&received);
  }
  CONSOLE->data = name[0];
}

static void console_task(void) {
  for (;;) {
    if (queue_take(&received) == 'N') {
      set_name();
    }
  }
}

int main(void) {
  while (!is_genuine()) {
  }
  cmsdk_start(CONSOLE, CONTROL_RX_INTERRUPT);
  cmsdk_start(SENSOR, 0);
  mutex_init(&bus_lock);
  mutex_init(&log_lock);
  queue_init(&received, received_bytes);
  kernel_add_task("console", console_task);
  kernel_add_task("logger", logger_task);
  kernel_add_task("sensor", sensor_task);
  NVIC_PRIORITY(CONSOLE_IRQ) = 0xff;
  enable_irq(CONSOLE_IRQ);
  kernel_start();
}

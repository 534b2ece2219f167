// Two tasks that an interrupt switches between. Where it cuts them could pass
// for hundreds of edges.

#include "obstacles/obstacle.h"
#include "scheduler/kernel.h"

static volatile uint32_t sink;

static NOINLINE void note(uint32_t value) { sink = value; }

static void count_up(void) {
  for (;;) {
    note(1);
    note(2);
    note(3);
    note(4);
    note(5);
  }
}

static void count_down(void) {
  for (;;) {
    note(3);
    note(2);
    note(1);
  }
}

void IRQ0_Handler(void) { kernel_reschedule(); }

int main(void) {
  read_byte();
  kernel_add_task(count_up);
  kernel_add_task(count_down);
  kernel_start(1U << SENSOR_IRQ);
}

// Long loops, of which the first UART byte chooses one. Those with a small
// letter would end, long after the limits of a run. Those with a capital never
// do.

#include "common/console.h"
#include "common/runtime.h"

static volatile uint32_t sink;
static volatile bool done;
static volatile uint32_t ticks;
static volatile uint32_t next_wake = UINT32_MAX;

/// As an RTOS's does, it tests its count at each tick.
void SysTick_Handler(void) {
  if (++ticks >= next_wake) {
    done = true;
  }
}

/// No round is like the last, so none can be skipped.
static inline uint32_t stir(uint32_t x) { return (x ^ x >> 7) * 1664525 + 1; }

NOINLINE static void count(uint32_t rounds) {
  for (uint32_t i = 0; i < rounds; ++i) {
    sink = stir(sink);
  }
}

NOINLINE static void count_wide(void) {
  for (uint64_t i = 0; i < UINT64_C(1) << 34; ++i) {
    sink = stir(sink);
  }
}

NOINLINE static void count_in_floats(void) {
  for (volatile float t = 0; t < 1e7F; t += 1) {
    for (volatile int i = 0; i < 20; ++i) {
    }
  }
}

NOINLINE static void count_to_a_bit(void) {
  static volatile uint32_t mask = 1 << 30;
  for (uint32_t i = 0; (i & mask) == 0; ++i) {
    sink = stir(sink);
  }
}

NOINLINE static void nest(void) {
  for (uint32_t i = 0; i < 1000; ++i) {
    count(250000);
  }
}

NOINLINE static void search(void) {
  uint32_t x = 1;
  do {
    x = x >> 1 ^ (x & 1 ? 0x80200003 : 0);
  } while (x != 1);
  sink = x;
}

NOINLINE static void recurse(uint32_t depth) {
  if (depth > 0) {
    recurse(depth - 1);
    recurse(depth - 1);
  }
  sink = depth;
}

NOINLINE static void wait_and_count(void) {
  start_systick(16000);
  while (!done) {
    --sink;
  }
}

NOINLINE static void repeat_work(void) {
  while (!done) {
    count(250000);
  }
}

NOINLINE static void step_over_the_end(void) {
  for (volatile uint32_t left = 7; left != 0; left -= 2) {
    sink = stir(sink);
  }
}

NOINLINE static void branch_at_random(void) {
  for (;;) {
    sink = stir(sink);
    if (sink < UINT32_MAX / 2) {
      sink = ~sink;
    }
  }
}

int main(void) {
  switch (UART_DATA) {
    case 'c':
      count(1000000000);
      break;
    case 'w':
      count_wide();
      break;
    case 'f':
      count_in_floats();
      break;
    case 'b':
      count_to_a_bit();
      break;
    case 'n':
      nest();
      break;
    case 's':
      search();
      break;
    case 'r':
      recurse(32);
      break;
    case 'W':
      wait_and_count();
      break;
    case 'R':
      repeat_work();
      break;
    case 'S':
      step_over_the_end();
      break;
    case 'B':
      branch_at_random();
      break;
    default:
      break;
  }
  return 0;
}

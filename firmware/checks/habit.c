// Clears one byte too many, to no ill effect, on the way to a failure of its
// own. The command `m` both reads and writes too far, and `c` has two bad
// copies in one function, the first into either of two buffers.

#include "checks/checks.h"

static IN_ORDER volatile uint8_t before[4];
static IN_ORDER volatile uint8_t flags[8];
// Together these look like an address in flash.
static IN_ORDER volatile uint8_t errors;
static IN_ORDER volatile uint8_t is_ready;
static IN_ORDER volatile uint8_t is_busy;
static IN_ORDER volatile uint8_t level;
static IN_ORDER volatile uint8_t source[12];
static IN_ORDER volatile uint8_t copy[24];
static IN_ORDER volatile uint8_t spare[64];

static OPAQUE void clear(volatile uint8_t* bytes, unsigned last) {
  for (unsigned i = 0; i <= last; ++i) {
    bytes[i] = 0;
  }
}

static OPAQUE void move(volatile uint8_t* to, const volatile uint8_t* from,
                        unsigned count) {
  for (unsigned i = 0; i < count; ++i) {
    to[i] = from[i];
  }
}

static OPAQUE void unpack(unsigned first, unsigned second) {
  static volatile uint8_t* const volatile buffers[] = {source, before};
  memcpy((void*)buffers[first % 2], (const void*)spare, first);
  memcpy((void*)copy, (const void*)source, second);
  use(copy);
}

static OPAQUE void goal(void) { ASSERT(read_byte() != 'o'); }

int main(void) {
  use(before);
  use(spare);
  errors = is_busy = 0;
  is_ready = 1;
  level = 8;
  for (;;) {
    const uint8_t command = read_byte();
    if (command == 'm') {
      move(copy, source, read_byte() % 32);
      continue;
    }
    if (command == 'c') {
      const unsigned first = read_byte() % 32;
      unpack(first, read_byte() % 32);
      continue;
    }
    clear(flags, sizeof flags);
    if (command == 'g') {
      goal();
    }
  }
}

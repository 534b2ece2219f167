// One overflow, which crashes in any of three other functions.

#include "obstacles/obstacle.h"

static volatile uint8_t cells[3];

static volatile struct {
  uint8_t name[8];
  volatile uint8_t* pointers[COUNT_OF(cells)];
} settings = {.pointers = {&cells[0], &cells[1], &cells[2]}};

static NOINLINE void read_name(void) {
  volatile uint8_t* end = settings.name;
  for (unsigned left = read_byte() % 21; left > 0; left--) {
    *end++ = read_byte() | 0xc0;
  }
}

static NOINLINE void show_first(void) { print_hex(*settings.pointers[0], 1); }
static NOINLINE void show_second(void) { print_hex(*settings.pointers[1], 2); }
static NOINLINE void show_third(void) { print_hex(*settings.pointers[2], 3); }

int main(void) {
  static void (*const commands[])(void) = {read_name, show_first, show_second,
                                           show_third};
  for (;;) {
    commands[read_byte() % COUNT_OF(commands)]();
  }
}

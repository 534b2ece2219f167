// Three misuses of the heap, none of which faults.

#include "obstacles/obstacle.h"

enum { SIZE = 12, SLOTS = 4, SLOT_SIZE = 32 };

static uint8_t slots[SLOTS][SLOT_SIZE];
static volatile unsigned next_slot;

// Weak, so that the compiler does not look into them.
__attribute__((weak)) void* malloc(size_t size) {
  return size < SLOT_SIZE ? slots[next_slot++ % SLOTS] : NULL;
}

__attribute__((weak)) void free(void* block) { *(uint8_t*)block = 0; }

static NOINLINE void write_past(volatile uint8_t* block) { block[SIZE] = 1; }
static NOINLINE void peek(const volatile uint8_t* block) {
  print_hex(*block, 2);
}
static NOINLINE void release(void* block) { free(block); }

int main(void) {
  for (;;) {
    const uint8_t command = read_byte();
    uint8_t* block = malloc(SIZE);
    peek(block);
    if (command == 'o') {
      write_past(block);
    }
    release(block);
    if (command == 'u') {
      peek(block);
    } else if (command == 'd') {
      release(block);
    }
  }
}

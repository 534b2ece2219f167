#include "checks/checks.h"

enum { BLOCKS = 8, BLOCK_SIZE = 256 };

typedef struct Block {
  struct Block* next;
  _Alignas(8) uint8_t bytes[BLOCK_SIZE];
} Block;

static Block pool[BLOCKS];
static unsigned blocks_used;
static Block* first_free;

OPAQUE void* take_block(void) {
  Block* block = first_free;
  if (block == NULL) {
    return pool[blocks_used++ % BLOCKS].bytes;
  }
  first_free = block->next;
  return block->bytes;
}

OPAQUE void* malloc(size_t size) {
  return size <= BLOCK_SIZE ? take_block() : NULL;
}

OPAQUE void free(void* block) {
  Block* whole = (Block*)((uint8_t*)block - offsetof(Block, bytes));
  whole->next = first_free;
  first_free = whole;
}

/// Like a C library's, it loads two aligned words at a time.
OPAQUE size_t strlen(const char* text) {
  const volatile uint32_t* words = (const void*)(text - (uintptr_t)text % 8);
  for (size_t at = -((uintptr_t)text % 8);; words += 2) {
    uint32_t pair[] = {words[0], words[1]};
    for (unsigned i = 0; i < 8; i++, at++) {
      if ((int)at >= 0 && (uint8_t)(pair[i / 4] >> (i % 4 * 8)) == 0) {
        return at;
      }
    }
  }
}

OPAQUE void use(const volatile void* pointer) { (void)pointer; }

__attribute__((naked)) void call_on_stack(__attribute__((unused)) void* top,
                                          __attribute__((unused)) Handler
                                              function) {
  __asm__(
      "push {r4, lr}\n msr psp, r0\n movs r0, #2\n msr control, r0\n isb\n"
      "blx r1\n movs r0, #0\n msr control, r0\n isb\n pop {r4, pc}");
}

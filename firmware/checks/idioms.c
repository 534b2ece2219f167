// Code with no bug, which a careless check would take for one. It goes through
// all of it for each byte of input, with that byte as a count.

#include "checks/checks.h"

enum { SIZE = 16 };

// Neighbours, which optimised code reaches from one anchor.
static IN_ORDER uint8_t first[SIZE];
static IN_ORDER uint8_t second[SIZE];
static IN_ORDER uint32_t words[SIZE];
static IN_ORDER uint32_t scalar;
static IN_ORDER uint32_t from_one[SIZE];
static IN_ORDER char text[5];
static IN_ORDER _Alignas(8) uint8_t task_stack[512];
static IN_ORDER uint8_t after_stack[SIZE];

static OPAQUE void use_anchors(unsigned count) {
  for (unsigned i = 0; i <= count; i++) {
    first[i] = (uint8_t)i;
    second[count - i] = first[i / 2];
    words[i] = second[i] + scalar++;
  }
  (count % 2 != 0 ? first : second)[count] = 1;
}

static OPAQUE void count_from_one(unsigned count) {
  for (unsigned i = 1; i <= count + 1; i++) {
    from_one[i - 1] = words[i - 1] + i;
  }
  use(from_one);
}

static OPAQUE void fill_backwards(uint8_t* end, unsigned count) {
  while (count-- > 0) {
    *--end = (uint8_t)count;
  }
}

static OPAQUE void copy_between(uint8_t* to, const uint8_t* from,
                                const uint8_t* end) {
  const uintptr_t distance = (uintptr_t)to - (uintptr_t)from;
  for (; from != end; from++) {
    *(uint8_t*)((uintptr_t)from + distance) = *from;
  }
}

static OPAQUE void use_ends(unsigned count) {
  static uint8_t* volatile end;
  uint8_t local[SIZE];
  end = first + SIZE;
  fill_backwards(end, count + 1);
  fill_backwards(second + SIZE, SIZE);
  fill_backwards(local + SIZE, SIZE);
  copy_between(second, first, first + count);
  copy_between(first, local, local + SIZE);
}

typedef struct Link {
  struct Link* next;
} Link;

typedef struct {
  uint32_t values[4];
  Link link;
} Item;

static OPAQUE void use_containers(unsigned count) {
  static Item one;
  static Item other;
  static Link head;
  head.next = &one.link;
  one.link.next = &other.link;
  other.link.next = &head;
  use(&head);
  for (Link* link = head.next; link != &head; link = link->next) {
    ((Item*)((char*)link - offsetof(Item, link)))->values[count % 4]++;
  }
}

static OPAQUE void use_strings(unsigned count) {
  char* copy = malloc(sizeof text);
  memset(text, 'x', sizeof text - 1);
  memcpy(copy, text, sizeof text);
  scalar = strlen(text + count % sizeof text) + strlen(copy);
  free(copy);
}

// The linker gathers these into one table.
#define ENTRY __attribute__((section("entries"), used))
static ENTRY Item entry_a;
static ENTRY Item entry_b;
static ENTRY Item entry_c;
extern Item __start_entries[], __stop_entries[];

static OPAQUE void clear_item(Item* item) {
  memset(item->values, 0, sizeof item->values);
}

static OPAQUE void use_table(unsigned count) {
  for (Item* item = __start_entries; item != __stop_entries; item++) {
    clear_item(item);
    item->values[count % 4] = count;
  }
  __start_entries[count % 3].values[0]++;
  memset(__start_entries, 0,
         (uintptr_t)__stop_entries - (uintptr_t)__start_entries);
}

static OPAQUE void task(void) { use_ends(SIZE - 1); }

static OPAQUE void use_stacks(unsigned count) {
  uint8_t* block = malloc(256);
  uint8_t sized[count + 1];
  fill_backwards(sized + count + 1, count + 1);
  memset(task_stack, 0xa5, sizeof task_stack);
  call_on_stack(task_stack + sizeof task_stack, task);
  call_on_stack(block + 256, task);
  free(block);
  use(after_stack);
}

static OPAQUE void reuse_blocks(unsigned count) {
  free(malloc(4));
  uint8_t* block = take_block();
  memset(block, 0, count + 8);
  free(block);
}

static OPAQUE void work(void) { scalar++; }
static OPAQUE void other_work(void) { scalar--; }
static volatile Handler job = work;

/// Its local is dead by the time that the same value is called.
void IRQ0_Handler(void) {
  volatile union {
    uint32_t word;
    uint8_t bytes[4];
  } event = {FLASH_BASE + 0x100};
  for (unsigned i = 0; i < sizeof event; i++) {
    event.bytes[i] = ((volatile uint8_t*)&job)[i];
  }
}

static OPAQUE void use_callbacks(unsigned count) {
  const Handler next = count % 2 != 0 ? work : other_work;
  memcpy((void*)&job, &next, sizeof next);
  NVIC_ISPR = 1U << SENSOR_IRQ;
  synchronize();
  job();
}

int main(void) {
  static void (*const idioms[])(unsigned) = {
      use_anchors, count_from_one, use_ends,     use_containers, use_strings,
      use_table,   use_stacks,     reuse_blocks, use_callbacks};
  for (;;) {
    const unsigned count = read_byte() % SIZE;
    enable_irq(SENSOR_IRQ);
    for (unsigned i = 0; i < COUNT_OF(idioms); i++) {
      idioms[i](count);
    }
    print_char('k');
  }
}

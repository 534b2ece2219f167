// Memory errors. A letter chooses a function, and the next byte is its `count`.

#include "checks/checks.h"

/// A bit for each function that can be chosen.
#ifndef COMMANDS
#define COMMANDS ~0U
#endif

static void tick(void) {}

static IN_ORDER uint8_t name[16];
static IN_ORDER volatile uint32_t* volatile counter;
static IN_ORDER volatile Handler callback;
static IN_ORDER uint32_t total;
static IN_ORDER uint16_t levels[8];
static IN_ORDER uint8_t scratch[64];
static IN_ORDER _Alignas(8) uint8_t small_stack[256];

static struct {
  uint8_t label[8];
  volatile Handler* volatile slot;
} port;

static volatile uint32_t* volatile pending;

static OPAQUE void store_name(unsigned count) {
  for (unsigned i = 0; i < count; i++) {
    name[i] = read_byte();
  }
}

static OPAQUE void copy_name(unsigned count) {
  memcpy(name, scratch, count % sizeof scratch);
  use(name);
}

static OPAQUE void set_level(unsigned count) {
  levels[count] = 1;
  use(levels);
}

static OPAQUE void send_name(unsigned count) {
  for (unsigned i = 0; i < count; i++) {
    print_char((char)name[i]);
  }
}

static OPAQUE void bump(unsigned count) { *counter += count; }

static OPAQUE void notify(unsigned count) {
  callback();
  total += count;
}

/// It stays within `port`, so only what becomes of the pointer can show it.
static OPAQUE void store_label(unsigned count) {
  volatile uint8_t* end = (volatile uint8_t*)&port;
  for (count %= sizeof port + 1; count > 0; count--) {
    *end++ = read_byte();
  }
}

static OPAQUE void install(unsigned count) {
  *port.slot = (Handler)(0x70000001 + 2 * count);
}

static OPAQUE void fill(volatile uint8_t* bytes, unsigned count) {
  while (count-- > 0) {
    *bytes++ = 0x41;
  }
}

static OPAQUE void fill_local(unsigned count) {
  uint8_t local[8];
  fill(local, count);
}

static OPAQUE void leave_local(unsigned count) {
  volatile uint32_t local = count;
  pending = &local;
  use(&local);
}

static OPAQUE void complete(unsigned count) {
  if (pending != NULL) {
    *pending = count;
  }
}

static OPAQUE void peek_block(unsigned count) {
  volatile uint32_t* block = malloc(4 * sizeof *block);
  total = block[count];
  free((void*)block);
}

static OPAQUE void poke_block(unsigned count) {
  volatile uint32_t* block = malloc(4 * sizeof *block);
  block[count] = 1;
  free((void*)block);
}

/// The pointer is copied a byte at a time, as a queue would.
static OPAQUE void use_queued(unsigned count) {
  void* sent = malloc(4);
  volatile uint8_t* received = NULL;
  memcpy(&received, &sent, sizeof sent);
  if (count != 0) {
    free(sent);
  }
  *received = 1;
}

static OPAQUE void descend(void) {
  if (total-- > 0) {
    descend();
  }
  use(NULL);
}

static OPAQUE void run_task(unsigned count) {
  total = count;
  call_on_stack(small_stack + sizeof small_stack, descend);
}

int main(void) {
  static void (*const commands[])(unsigned) = {
      store_name, copy_name,   set_level,  send_name,  bump,
      notify,     store_label, install,    fill_local, leave_local,
      complete,   peek_block,  poke_block, use_queued, run_task};
  static volatile Handler spare;
  counter = &total;
  callback = tick;
  port.slot = &spare;
  use(name);
  use(scratch);
  for (;;) {
    const unsigned command = (uint8_t)(read_byte() - 'a');
    if (command < COUNT_OF(commands) && (COMMANDS >> command & 1) != 0) {
      commands[command](read_byte());
    }
  }
}

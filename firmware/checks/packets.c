// Two bugs with packets that never crash, and code like theirs that is right.

#include "checks/checks.h"

#define VTOR (*(volatile uint32_t*)0xe000ed08)

typedef struct {
  const volatile uint8_t* volatile payload;
  volatile uint8_t references;
} Packet;

static Packet packet;
static uint8_t bytes[8];

static OPAQUE void net_buf_unref(Packet* buffer) {
  if (--buffer->references == 0) {
    buffer->payload = NULL;
  }
}

static OPAQUE void receive(uint8_t length) {
  packet.references = 1;
  packet.payload = length != 0 ? bytes : NULL;
}

static OPAQUE void dispatch(void) { print_char((char)packet.payload[1]); }

static OPAQUE void finish(uint8_t has_failed) {
  if (has_failed) {
    net_buf_unref(&packet);
  }
  net_buf_unref(&packet);
  use(&packet);
}

static OPAQUE void show_vector(const volatile uint32_t* table) {
  print_hex(table[1], 1);
}

int main(void) {
  for (;;) {
    receive(read_byte());
    show_vector((const volatile uint32_t*)VTOR);
    show_vector(NULL);
    dispatch();
    finish(read_byte() == 'f');
  }
}

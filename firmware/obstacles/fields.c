// One helper reads every field, so its branches have all been taken before.

#include "obstacles/obstacle.h"

static uint8_t packet[40];

/// A field is a tag, a size of 1, a value and a mark. Null if this is none.
static OPAQUE const volatile uint8_t* field(const volatile uint8_t* at,
                                            unsigned tag) {
  if (at[0] != tag || at[1] != 1 || at[2] != (tag ^ 0x35) || at[3] != 0x7e) {
    return NULL;
  }
  return at + 4;
}

#define FIELD(tag)     \
  at = field(at, tag); \
  if (at == NULL) {    \
    return 0;          \
  }

int main(void) {
  for (size_t i = 0; i < sizeof packet; i++) {
    packet[i] = read_byte();
  }
  const volatile uint8_t* at = packet;
  FIELD(0x30)
  FIELD(0x82)
  FIELD(0x44)
  FIELD(0xa5)
  FIELD(0x92)
  FIELD(0x66)
  FIELD(0xc1)
  FIELD(0x5b)
  FIELD(0xd7)
  FIELD(0x19)
  goal();
  return 0;
}

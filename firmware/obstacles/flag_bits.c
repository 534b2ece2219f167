// Single bits, scattered over a long message, are tested one after another. No
// comparison shows any of them.

#include "obstacles/obstacle.h"

static volatile uint8_t packet[1024];

/// Bit n % 8 of some byte must be set if n is odd, and clear if not.
#define FLAG(n)                                                     \
  if (((packet[(n) * 389 % sizeof packet] & 1U << (n) % 8) != 0) != \
      ((n) % 2 != 0)) {                                             \
    print_char((char)(n));                                          \
    return 0;                                                       \
  }
#define FLAGS_4(n) FLAG(n) FLAG((n) + 1) FLAG((n) + 2) FLAG((n) + 3)
#define FLAGS_16(n) \
  FLAGS_4(n) FLAGS_4((n) + 4) FLAGS_4((n) + 8) FLAGS_4((n) + 12)

int main(void) {
  for (size_t i = 0; i < sizeof packet; i++) {
    packet[i] = read_byte();
  }
  FLAGS_16(0)
  FLAGS_16(16)
  FLAGS_16(32)
  FLAGS_16(48)
  goal();
  return 0;
}

// Copies flash onto itself, as start-up does whose data is linked in place.

#include "boot/serve.h"

static const uint32_t data[] = {1, 2, 3};

int main(void) {
  for (size_t i = 0; i < COUNT_OF(data); ++i) {
    REG32(&data[i]) = REG32(&data[i]);
  }
  // A store that changes it is still a bug.
  if (read_byte() == 'w') {
    REG32(data) = 0;
  }
  serve();
}

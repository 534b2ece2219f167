// Status fields that must be right at every read, and a setting that must read
// back. Each is wrong by chance far more often than not.

#include "obstacles/obstacle.h"

enum { ROUNDS = 400, STATE_MASK = 0x3f00, STATE_READY = 0x2900 };

int main(void) {
  read_byte();
  for (uint32_t round = 1; round <= ROUNDS; round++) {
    for (unsigned tries = 2; (LINK_STATUS & STATE_MASK) != STATE_READY;) {
      if (--tries == 0) {
        return 0;
      }
    }
    const uint32_t setting = round * 0x9e3779b1U;
    LINK_SETTING = setting;
    if (LINK_SETTING != setting) {
      return 0;
    }
  }
  goal();
  return 0;
}

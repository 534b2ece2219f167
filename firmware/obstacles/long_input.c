// Hundreds of reads of three registers, with no new coverage on the way.

#include "obstacles/obstacle.h"

static volatile uint32_t sum;

int main(void) {
  for (unsigned i = 0; i < 120; i++) {
    sum += SENSOR_DATA;
    sum += RADIO_RECEIVE;
    sum += LINK_DATA;
  }
  goal();
  return 0;
}

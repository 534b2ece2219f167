// A command that is known by its hash, so no comparison shows it. The image
// holds it only as text to print.

#include "obstacles/obstacle.h"

static NOINLINE uint32_t hash(const char* text) {
  uint32_t value = 2166136261U;
  while (*text != '\0') {
    value = (value ^ (uint8_t)*text++) * 16777619U;
  }
  return value;
}

int main(void) {
  const uint32_t wanted = hash("recalibrate");
  for (;;) {
    static char line[32];
    read_line(line, sizeof line);
    if (hash(line) == wanted) {
      goal();
    }
  }
}

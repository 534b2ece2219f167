// A function's message starts with a word that a library routine compares, and
// has a field at a fixed place behind that.

#include "obstacles/obstacle.h"

/// It takes the same way wherever they differ, so coverage gives no hint.
static OPAQUE int compare(const uint8_t* bytes, const char* word, size_t size) {
  int difference = 0;
  for (size_t i = 0; i < size; i++) {
    difference |= bytes[i] ^ word[i];
  }
  return difference;
}

OPAQUE void parse_hello(const uint8_t* packet, size_t size) {
  if (size == 12 && compare(packet, "HELLO/2", 7) == 0 && packet[9] == 0x35) {
    goal();
  }
}

int main(void) {
  for (;;) {
    const uint8_t byte = read_byte();
    parse_hello(&byte, 1);
  }
}

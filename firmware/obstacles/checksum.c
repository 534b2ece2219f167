// Each byte that matters is looked at only once a CRC-32 over all has passed.

#include "obstacles/obstacle.h"

static uint8_t packet[12];

static NOINLINE uint32_t crc32(const uint8_t* bytes, size_t size) {
  uint32_t crc = UINT32_MAX;
  for (size_t bit = 0; bit < 8 * size; bit++) {
    crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? 0xedb88320 : 0);
  }
  return ~crc;
}

int main(void) {
  uint32_t sent = 0;
  for (size_t i = 0; i < sizeof packet + sizeof sent; i++) {
    const uint8_t byte = read_byte();
    if (i < sizeof packet) {
      packet[i] = byte;
    } else {
      sent = sent << 8 | byte;
    }
  }
  const volatile uint8_t* checked = packet;
  if (crc32(packet, sizeof packet) == sent && checked[0] == 0xc3 &&
      checked[5] == 0x9d && checked[11] == 0xe2) {
    goal();
  }
  return 0;
}

// Takes packets from a radio that no register shows, so it is fuzzed through a
// function. A packet is a magic number, a length, options and a CRC-16. It has
// two planted bugs, and works only once start-up has set its address.

#include "common/runtime.h"

enum { HEADER = 4, TRAILER = 2, NAME = 0x4e, PEEK = 0x50 };

static volatile uint16_t own_address;
static volatile uint8_t result;

static uint16_t number_at(const uint8_t* bytes) {
  return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

static NOINLINE uint16_t crc16(const uint8_t* bytes, size_t size) {
  uint16_t crc = 0xffff;
  for (size_t bit = 0; bit < 8 * size; bit++) {
    const bool differs = (crc >> 15 ^ bytes[bit / 8] >> (7 - bit % 8)) & 1;
    crc = (uint16_t)(crc << 1 ^ (differs ? 0x1021 : 0));
  }
  return crc;
}

// Planted: the size is not held to the room.
static NOINLINE void set_name(const uint8_t* text, size_t size) {
  volatile uint8_t name[40] = {0};
  for (size_t i = 0; i < size; i++) {
    name[i] = text[i];
  }
  result = name[0];
}

NOINLINE void parse_packet(const uint8_t* packet, size_t size) {
  if (size < HEADER + TRAILER || own_address == 0 ||
      number_at(packet) != own_address ||
      number_at(packet + 2) != size - HEADER - TRAILER ||
      number_at(packet + size - TRAILER) != crc16(packet, size - TRAILER)) {
    return;
  }
  const uint8_t* end = packet + size - TRAILER;
  for (const uint8_t* option = packet + HEADER;
       end - option >= 2 && option[1] <= end - option - 2;
       option += 2 + option[1]) {
    if (option[0] == NAME) {
      set_name(option + 2, option[1]);
    } else if (option[0] == PEEK && option[1] != 0) {
      result = option[option[2]];  // Planted: the offset is not checked.
    }
  }
}

/// Stands for a driver that the emulator cannot feed.
OPAQUE size_t radio_receive(int channel, uint8_t* buffer, size_t room) {
  (void)channel;
  (void)buffer;
  (void)room;
  wait_for_interrupt();
  return 0;
}

int main(void) {
  static uint8_t packet[128];
  own_address = 0x5a17;
  for (;;) {
    parse_packet(packet, radio_receive(0, packet, sizeof packet));
  }
}

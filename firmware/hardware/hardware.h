// What the programs in this folder share. On a real device each can fail only
// at `goal`, unless it says otherwise.
#pragma once

#include "obstacles/obstacle.h"

#define TIMER_ENABLES REG32(0x4000a00c)
#define TIMER_FLAGS REG32(0x4000a010)

/// Takes one byte. The bytes "go" in a row reach the goal.
static inline void serve(uint8_t byte) {
  static uint8_t last;
  if (last == 'g' && byte == 'o') {
    goal();
  }
  last = byte;
}

// What the programs in this folder share. Each puts one obstacle before `goal`.
#pragma once

#include "common/console.h"
#include "common/runtime.h"

#define LINK_STATUS REG32(0x40008000)
#define LINK_DATA REG32(0x40008004)
#define LINK_SETTING REG32(0x40008008)

#define DMA_CONTROL REG32(0x40009000)
#define DMA_BUFFER REG32(0x40009004)
#define DMA_COUNT REG32(0x40009008)

/// A failure point, so that reaching it is a finding.
static NOINLINE __attribute__((unused)) void goal(void) { ASSERT(false); }

/// Reads up to a line's end, and keeps what fits.
static inline void read_line(char* line, size_t size) {
  size_t length = 0;
  for (char c = (char)read_byte(); c != '\n'; c = (char)read_byte()) {
    if (length + 1 < size) {
      line[length++] = c;
    }
  }
  line[length] = '\0';
}

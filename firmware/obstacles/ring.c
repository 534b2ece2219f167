// Frames arrive only through a ring of descriptors, of the kind that a macro
// chooses. Each is answered, and the third that is right is the goal.

#include "obstacles/obstacle.h"

#define MAC(offset) REG32(0x40029000 + (offset))
#define TOP (1U << 31)

enum { COUNT = 2, SIZE = 128, WORDS = 4 };

typedef volatile uint32_t Descriptor[WORDS];

static Descriptor receiving[COUNT];
static Descriptor sending[COUNT];
static volatile uint8_t buffers[COUNT][SIZE] __attribute__((aligned(4)));

static uint32_t address_of(const volatile void* object) {
  return (uintptr_t)object;
}

// For each kind: `start` names the rings, `arm` gives the controller a buffer,
// `length_in` is 0 while it has that, and `send` waits until a frame has gone.

#if defined(SYNOPSYS)
static void start(void) {
  for (unsigned i = 0; i < COUNT; i++) {
    sending[i][3] = address_of(sending[(i + 1) % COUNT]);
  }
  MAC(0x00c) = address_of(receiving);
  MAC(0x010) = address_of(sending);
}
static void arm(unsigned i) {
  receiving[i][1] = SIZE | 1U << 14;
  receiving[i][2] = address_of(buffers[i]);
  receiving[i][3] = address_of(receiving[(i + 1) % COUNT]);
  receiving[i][0] = TOP;
}
static uint32_t length_in(unsigned i) {
  return (receiving[i][0] & (TOP | 0x300)) == 0x300
             ? (receiving[i][0] >> 16) - 4
             : 0;
}
static void send(unsigned i) {
  for (sending[i][0] = TOP; sending[i][0] & TOP;) {
  }
}
#elif defined(QOS)
static void start(void) {
  MAC(0x108) = SIZE << 1;
  MAC(0x114) = address_of(sending);
  MAC(0x11c) = address_of(receiving);
  MAC(0x12c) = COUNT - 1;
}
static void arm(unsigned i) {
  receiving[i][0] = address_of(buffers[i]);
  receiving[i][3] = TOP | 1U << 30 | 1U << 24;
}
static uint32_t length_in(unsigned i) {
  return receiving[i][3] >> 24 == 0x30 ? receiving[i][3] & 0x7fff : 0;
}
static void send(unsigned i) {
  for (sending[i][3] = TOP; sending[i][3] & TOP;) {
  }
}
#elif defined(ENET)
static void start(void) {
  sending[COUNT - 1][0] = 1U << 29;
  MAC(0x180) = address_of(receiving);
  MAC(0x184) = address_of(sending);
  MAC(0x188) = SIZE;
}
static void arm(unsigned i) {
  receiving[i][1] = address_of(buffers[i]);
  receiving[i][0] = TOP | (i == COUNT - 1 ? 1U << 29 : 0);
}
static uint32_t length_in(unsigned i) {
  return (receiving[i][0] & (TOP | 1U << 27)) == 1U << 27
             ? receiving[i][0] & 0xffff
             : 0;
}
static void send(unsigned i) {
  for (sending[i][0] |= TOP; sending[i][0] & TOP;) {
  }
}
#elif defined(GEM)
static void start(void) {
  for (unsigned i = 0; i < COUNT; i++) {
    sending[i][1] = TOP | (i == COUNT - 1 ? 1U << 30 : 0);
  }
  MAC(0x010) = SIZE / 64 << 16;
  MAC(0x018) = address_of(receiving);
  MAC(0x01c) = address_of(sending);
}
static void arm(unsigned i) {
  receiving[i][0] = address_of(buffers[i]) | (i == COUNT - 1 ? 2 : 0);
}
static uint32_t length_in(unsigned i) {
  return receiving[i][0] & 1 && receiving[i][1] >> 14 == 3
             ? receiving[i][1] & 0x1fff
             : 0;
}
static void send(unsigned i) {
  for (sending[i][1] &= ~TOP; !(sending[i][1] & TOP);) {
  }
}
#else
// LINKED is recognised by its shape alone. STATED needs a target file.
#ifdef LINKED
#define OWNED TOP
#else
#define OWNED 4U
#endif
static void start(void) { MAC(0x040) = address_of(receiving); }
static void arm(unsigned i) {
  receiving[i][0] = address_of(receiving[(i + 1) % COUNT]);
  receiving[i][1] = address_of(buffers[i]);
  receiving[i][2] = SIZE;
  receiving[i][3] = OWNED;
}
static uint32_t length_in(unsigned i) {
  return receiving[i][3] & OWNED ? 0 : receiving[i][2];
}
static void send(unsigned i) { sending[i][0] = 1; }
#endif

void IRQ1_Handler(void) { (void)MAC(0x0f0); }

int main(void) {
  for (unsigned i = 0; i < COUNT; i++) {
    arm(i);
  }
  start();
  enable_irq(RADIO_IRQ);
  for (unsigned i = 0, count = 0; count < 3; i = (i + 1) % COUNT) {
    while (length_in(i) == 0) {
      wait_for_interrupt();
    }
    if (length_in(i) >= 60 && buffers[i][12] == 8 && buffers[i][13] == 6) {
      count++;
    }
    send(i);
    arm(i);
  }
  goal();
  return 0;
}

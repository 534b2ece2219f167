#ifndef TESTS_VHOST_BACKEND_H
#define TESTS_VHOST_BACKEND_H

#include <stdbool.h>
#include <stdint.h>

#define FEATURE_PROTOCOL (1ULL << 30)
#define FEATURE_PACKED (1ULL << 34)

enum {
  MOST_REGIONS = 8,
  RING_COUNT = 2,
  LARGEST_RING = 1024,
  SECTOR_COUNT = 2048,
};

typedef struct Switches {
  /* Planted bugs. */
  bool length;    /* A buffer's length is not checked against its region. */
  bool cycle;     /* Only buffers that have a length count towards a limit. */
  bool packed;    /* A packed chain's id is not checked. */
  bool control;   /* SET_VRING_NUM's index is not checked. */
  bool read_only; /* The status is written even to a read-only buffer. */
  bool history;   /* Each flush leaks one of a few slots. */
  bool deadlock;  /* A discard takes a lock twice. */
  bool scribble;  /* Requests of two unknown types write to their header. */
  bool spin;      /* Requests of two others never end, and a third is slow. */
  bool stall;     /* A write to one sector never ends. */
  bool picky;     /* Nor does a write of a certain word, or any at one index. */

  bool refetch; /* A length is read again after it has been checked. */
  bool race;    /* Each ring has a thread, and they share a variable. */
  /* Manners. */
  bool gate;       /* It turns every request away. */
  bool exits;      /* It catches SIGSEGV and SIGTERM, and exits. */
  bool lingers;    /* It catches SIGSEGV, and waits. */
  bool interrupts; /* It signals completions, as a real guest needs. */
  bool poll;
  bool busy;  /* It polls with no system call. */
  bool timed; /* It heeds no kick, and looks at its rings every 5 ms. */
  bool mute;
  bool short_reply;
  bool wrong_reply;
  bool fickle; /* From its third connection on, it offers no extensions. */
} Switches;

typedef struct Region {
  uint64_t guest;
  uint64_t size;
  uint64_t front_end;
  uint8_t* host;
} Region;

typedef struct Ring {
  uint32_t size;
  /* The front end's addresses. */
  uint64_t descriptors;
  uint64_t available;
  uint64_t used;
  /* The available index; in a packed ring, with the wrap counter on top. */
  uint16_t next;
  bool started;
  int kick;
  int call;
} Ring;

typedef struct Device {
  uint64_t features;
  Region regions[MOST_REGIONS];
  unsigned region_count;
  Ring* rings;
} Device;

extern Switches switches;
extern Device device;

void serve_ring(Ring* ring);

#endif

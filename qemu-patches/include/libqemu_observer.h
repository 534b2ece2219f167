/* Shows a debugger what the x86-64 library's devices do. */
#ifndef LIBQEMU_OBSERVER_H
#define LIBQEMU_OBSERVER_H

#include "libqemu.h"

typedef enum LibqemuSeenKind {
  LIBQEMU_SEEN_MMIO,
  LIBQEMU_SEEN_DMA,
  LIBQEMU_SEEN_LINE, /* An interrupt line is raised. `address` is its number. */
} LibqemuSeenKind;

typedef struct LibqemuSeen {
  LibqemuSeenKind kind;
  bool writes;
  uint64_t address;
  uint64_t size;
  uint64_t value;
  const char* region;
} LibqemuSeen;

typedef void LibqemuObserver(void* context, const LibqemuSeen* seen);

/*
 * The type of the exported function `libqemu_observe`. No restore undoes it. It
 * returns the guest's RAM.
 */
typedef LibqemuArea LibqemuObserve(LibqemuObserver* observer, void* context);

#endif

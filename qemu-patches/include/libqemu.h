/*
 * The only door into libqemu: QEMU as a shared library, on the caller's thread.
 *
 * Between calls, all of the machine's state lies in the areas that `areas`
 * lists. Putting their bytes back puts the machine back. A process can load one
 * libqemu, once.
 */
#ifndef LIBQEMU_H
#define LIBQEMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes whenever this file does. */
#define LIBQEMU_ABI 6

/* The address space that the library reserves as it is loaded, rounded up. */
#define LIBQEMU_RESERVED_MIB 9736

/* Written by instrumented code. It belongs to the host, so no restore undoes
 * it. */
typedef struct LibqemuMeter {
  uint8_t* map; /* One hit counter an edge. Counter 0 takes unselected edges. */
  uint64_t completed; /* Virtio requests that devices have finished. */
  uint64_t streamed;  /* DMA transfers that went on where the last one ended. */
  uint64_t jumps;     /* Those that did not. */
  uint64_t long_tables; /* Descriptor tables longer than any ring may be. */
  int64_t budget; /* Work left, in edges, before `budget_spent` is called. */
} LibqemuMeter;

typedef enum LibqemuStop {
  LIBQEMU_STOP_ASSERTION,
  LIBQEMU_STOP_ABORT,
  LIBQEMU_STOP_EXIT,
  LIBQEMU_STOP_BAD_FREE,
  LIBQEMU_STOP_DEADLOCK,
  LIBQEMU_STOP_UNSUPPORTED, /* A limit of libqemu's, and no fault of QEMU's. */
} LibqemuStop;

typedef struct LibqemuHost {
  void* context;
  LibqemuMeter* meter;
  /* What QEMU writes to its stdout and stderr. */
  void (*log)(void* context, const char* text, size_t size);
  /* Must not return. The machine then needs a restore. */
  void (*stop)(void* context, LibqemuStop why, const char* message);
  /* Either refills the budget or does not return. */
  void (*budget_spent)(void* context);
} LibqemuHost;

typedef struct LibqemuArea {
  void* start;
  size_t size;
  /* Whole anonymous pages, where an untouched page reads as zero. */
  bool anonymous;
  /* If not 0, the page at each multiple of this is a guard, never to be opened.
   */
  size_t guard_stride;
} LibqemuArea;

enum { LIBQEMU_MAX_AREAS = 16, LIBQEMU_BLOCK_FRAMES = 8 };

/* The heap block at or nearest to an address. Frames end at the first 0. */
typedef struct LibqemuBlock {
  uintptr_t start;
  size_t size;
  uintptr_t allocated_by[LIBQEMU_BLOCK_FRAMES];
  uintptr_t freed_by[LIBQEMU_BLOCK_FRAMES];
} LibqemuBlock;

/* A comparison of `size` bytes in device code. If `constant`, `right` is. */
typedef void LibqemuCompare(uint32_t site, unsigned size, bool constant,
                            uint64_t left, uint64_t right);
/* A device is about to use these bytes, which lie at `offset` in RAM. */
/* It returns whether it has chosen all that a read will find. */
typedef bool LibqemuDma(void* context, uint64_t offset, uint8_t* bytes,
                        size_t size, bool only_writes);

/* A stretch of the guest's memory or ports that one device answers for, or the
 * start of the machine's RAM. */
typedef struct LibqemuMapping {
  uint64_t start;
  uint64_t size;
  bool is_ports;
  bool is_ram;
  /* Of the device, in QEMU's object model. Empty if it belongs to none. */
  const char* type;
  const char* path;
} LibqemuMapping;

typedef void LibqemuMappingFound(void* context, const LibqemuMapping* region);

/* qtest's operations, without its text. In the libraries for devices. */
typedef struct LibqemuDevice {
  /* Numbers the edges of the files that match any glob. Returns the map size.
   */
  size_t (*select_coverage)(const char* const* globs, size_t count);
  /*
   * After that, adds counters for the outcomes of comparisons and for what
   * follows an answer to DMA. Returns the map size.
   */
  size_t (*add_details)(void);
  void (*read)(uint64_t address, void* data, size_t size);
  void (*write)(uint64_t address, const void* data, size_t size);
  uint32_t (*port_in)(uint16_t port, unsigned size);
  void (*port_out)(uint16_t port, unsigned size, uint32_t value);
  int64_t (*clock)(void);
  /* Nanoseconds until the next timer of the virtual clock, or -1. */
  int64_t (*next_timer)(void);
  void (*advance_clock)(int64_t nanoseconds);
  /* `name` is null for unnamed inputs. Does nothing if there is no such input.
   */
  void (*set_irq)(const char* path, const char* name, int number, int level);
  /* Runs bottom halves, notifiers and due timers until none is left, within a
   * limit. */
  void (*settle)(void);
  /* Whether a virtio device has flagged itself broken. */
  bool (*broken)(void);
  /* Both last until a restore. Comparisons are reported while `*flag` is set.
   */
  void (*watch_compares)(const volatile uint8_t* flag,
                         LibqemuCompare* callback);
  void (*watch_dma)(LibqemuDma* callback, void* context);
  /* The instrumented files that ran as -device made devices; null past them. */
  const char* (*device_file)(size_t index);
  /* Of a counter in the map, but for the first. */
  const char* (*file_of_edge)(size_t counter);
  /* Ports and then memory, each in the order of their addresses. */
  void (*list_regions)(LibqemuMappingFound* found, void* context);
} LibqemuDevice;

typedef struct Libqemu {
  unsigned abi;
  const char* qemu_version;
  /* `host` must outlive the library. Comes before any other call. */
  void (*attach)(const LibqemuHost* host);
  /* Takes a QEMU command line. */
  void (*boot)(int argc, char** argv);
  /* Ends start-up. Later allocations go on fresh pages, close together. */
  void (*seal)(void);
  size_t (*areas)(LibqemuArea areas[LIBQEMU_MAX_AREAS]);
  /* Null unless the library is sanitized. */
  bool (*find_block)(uintptr_t address, LibqemuBlock* block);
  /* Null unless it counts lines and branches. Writes an LLVM raw profile. */
  bool (*write_profile)(const char* path);
  const LibqemuDevice* device;
  const struct LibqemuFirmware* firmware;
  const struct LibqemuBackends* backends;
} Libqemu;

/* All that the library exports, but for libqemu_observer.h's function. */
extern const Libqemu libqemu;

#ifdef __cplusplus
}
#endif

#endif

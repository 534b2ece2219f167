/*
 * The host's side of a device library's inert backends: disks, network
 * queues and character devices. An index counts them in the order in which they
 * were made, modulo their number. What a backend cannot do, it ignores.
 */
#ifndef LIBQEMU_BACKENDS_H
#define LIBQEMU_BACKENDS_H

#include <stddef.h>
#include <stdint.h>

typedef struct LibqemuBackends {
  /* Bytes or a packet arrive from outside. A packet has a virtio header's
   * flags. */
  void (*receive)(unsigned index, uint32_t flags, const uint8_t* data,
                  size_t size);
  /* The other end goes away (0) or comes back. */
  void (*link)(unsigned index, uint32_t up);
  /* Output is held up, or for a disk takes so many milliseconds, until 0. */
  void (*stall)(unsigned index, uint32_t value);
  /* The next request fails with this errno. */
  void (*fail)(unsigned index, uint32_t error);
  /* Runs a QMP command, given as its name and a JSON object. There are two
   * more: ringside-migrate moves the machine to a fresh QEMU, and ringside-fail
   * makes the next read or write of a null-co disk fail. */
  void (*monitor)(const char* name, const char* arguments);
} LibqemuBackends;

#endif

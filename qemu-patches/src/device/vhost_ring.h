/* The device's side of a virtqueue, as a vhost-user backend sees it. */
#ifndef RINGSIDE_VHOST_RING_H
#define RINGSIDE_VHOST_RING_H

/* The payload of SET_MEM_TABLE. */
typedef struct RsMemoryTable {
  uint32_t count;
  uint32_t padding;
  struct {
    uint64_t guest_address;
    uint64_t size;
    uint64_t qemu_address;
    uint64_t offset;
  } regions[8];
} RsMemoryTable;

typedef struct RsRing {
  const RsMemoryTable* memory;
  bool packed;
  uint32_t size;
  /* QEMU's own addresses. */
  uint64_t descriptors;
  uint64_t used;
  uint64_t available;
  /* The next chain. In a packed ring, the top bit is the wrap counter. */
  uint16_t next;
} RsRing;

/*
 * Copies as much of `data` as fits into the next chain, and returns the chain
 * to the driver. False if there is none, or the ring lies outside guest RAM.
 */
bool rs_ring_complete(RsRing* ring, const uint8_t* data, size_t size);

#endif

#include "qemu/osdep.h"

#include "device/vhost_ring.h"

#include "qemu/bswap.h"
#include "runtime/runtime.h"
#include "standard-headers/linux/virtio_ring.h"

enum {
  DESCRIPTOR_SIZE = 16,
  WRAP_BIT = 1 << 15,
  AVAILABLE_FLAG = 1 << VRING_PACKED_DESC_F_AVAIL,
  USED_FLAG = 1 << VRING_PACKED_DESC_F_USED,
};

typedef enum Space { GUEST, QEMU } Space;

/* Null unless all of it lies in one region. */
static uint8_t* locate(const RsRing* ring, Space space, uint64_t address,
                       uint64_t size) {
  for (uint32_t i = 0; i < ring->memory->count; i++) {
    const __auto_type region = &ring->memory->regions[i];
    uint64_t offset = address - (space == GUEST ? region->guest_address
                                                : region->qemu_address);
    if (offset < region->size && size <= region->size - offset) {
      return (uint8_t*)(uintptr_t)(region->qemu_address + offset);
    }
  }
  return NULL;
}

typedef struct Delivery {
  const uint8_t* data;
  size_t size;
  uint32_t written;
} Delivery;

/* Indirect tables are returned unread. */
static void deliver(const RsRing* ring, const uint8_t* descriptor,
                    uint16_t flags, Delivery* delivery) {
  rs_charge(1);
  size_t size =
      MIN(ldl_le_p(descriptor + 8), delivery->size - delivery->written);
  uint8_t* buffer = locate(ring, GUEST, ldq_le_p(descriptor), size);
  if (size && buffer &&
      (flags & (VRING_DESC_F_WRITE | VRING_DESC_F_INDIRECT)) ==
          VRING_DESC_F_WRITE) {
    memcpy(buffer, delivery->data + delivery->written, size);
    delivery->written += size;
  }
}

static bool complete_split(RsRing* ring, const uint8_t* table,
                           Delivery* delivery) {
  const size_t size = ring->size;
  const uint8_t* available = locate(ring, QEMU, ring->available, 4 + 2 * size);
  uint8_t* used = locate(ring, QEMU, ring->used, 4 + 8 * size);
  if (!available || !used || lduw_le_p(available + 2) == ring->next) {
    return false;
  }
  const size_t slot = ring->next++ % size;
  const uint16_t head = lduw_le_p(available + 4 + 2 * slot);
  for (size_t index = head, seen = 0; index < size && seen < size; seen++) {
    const uint8_t* descriptor = table + index * DESCRIPTOR_SIZE;
    const uint16_t flags = lduw_le_p(descriptor + 12);
    index = flags & VRING_DESC_F_NEXT ? lduw_le_p(descriptor + 14) : size;
    deliver(ring, descriptor, flags, delivery);
  }
  stl_le_p(used + 4 + 8 * slot, head);
  stl_le_p(used + 8 + 8 * slot, delivery->written);
  stw_le_p(used + 2, ring->next);
  return true;
}

static uint8_t* next_packed(const RsRing* ring, uint8_t* table) {
  return table + (ring->next & ~WRAP_BIT) % ring->size * DESCRIPTOR_SIZE;
}

static bool complete_packed(RsRing* ring, uint8_t* table, Delivery* delivery) {
  uint8_t* first = next_packed(ring, table);
  const bool wrap = ring->next & WRAP_BIT;
  if ((lduw_le_p(first + 14) & (AVAILABLE_FLAG | USED_FLAG)) !=
      (wrap ? AVAILABLE_FLAG : USED_FLAG)) {
    return false;
  }
  uint16_t id = 0;
  uint16_t flags = VRING_DESC_F_NEXT;
  for (uint32_t seen = 0; flags & VRING_DESC_F_NEXT && seen < ring->size;
       seen++) {
    const uint8_t* descriptor = next_packed(ring, table);
    id = lduw_le_p(descriptor + 12);
    flags = lduw_le_p(descriptor + 14);
    deliver(ring, descriptor, flags, delivery);
    const bool last = (ring->next & ~WRAP_BIT) + 1U >= ring->size;
    ring->next = last ? ~ring->next & WRAP_BIT : ring->next + 1;
  }
  stl_le_p(first + 8, delivery->written);
  stw_le_p(first + 12, id);
  stw_le_p(first + 14, wrap ? AVAILABLE_FLAG | USED_FLAG : 0);
  return true;
}

bool rs_ring_complete(RsRing* ring, const uint8_t* data, size_t size) {
  uint8_t* table = locate(ring, QEMU, ring->descriptors,
                          (uint64_t)ring->size * DESCRIPTOR_SIZE);
  Delivery delivery = {data, size, 0};
  const bool completed =
      table && ring->size &&
      (ring->packed ? complete_packed(ring, table, &delivery)
                    : complete_split(ring, table, &delivery));
  rs_meter->completed += completed;
  return completed;
}

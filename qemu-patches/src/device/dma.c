/*
 * Tells the host of each DMA to RAM just before it happens, so that the host
 * can decide then what the RAM holds.
 */
#include "qemu/osdep.h"

#include "device/details.h"
#include "device/dma.h"
#include "device/observe.h"
#include "ringside/compat.h"
#include "runtime/runtime.h"

DECLARE_HOOK(address_space_rw);
DECLARE_HOOK(address_space_read_full);
DECLARE_HOOK(address_space_map);
DECLARE_HOOK(address_space_cache_init);

/* Copying takes about as long as an edge for each cache line. */
enum { BYTES_AN_EDGE = 64 };
/* Virtio 1.3, section 2.7: 32,768 descriptors of 16 bytes. */
enum { LONGEST_RING = 32768 * 16 };

static LibqemuDma* listener;
static void* listener_context;

void rs_watch_dma(LibqemuDma* callback, void* context) {
  listener = callback;
  listener_context = context;
}

static void notice(const AddressSpace* space, hwaddr address, hwaddr size,
                   bool only_writes) {
  if (!listener || size == 0) {
    return;
  }
  RCU_READ_LOCK_GUARD();
  hwaddr offset;
  MemoryRegion* region =
      address_space_translate((AddressSpace*)space, address, &offset, &size,
                              only_writes, MEMTXATTRS_UNSPECIFIED);
  bool is_answered = false;
  if (region == current_machine->ram) {
    rs_charge((int64_t)(size / BYTES_AN_EDGE));
    is_answered = listener(listener_context, offset,
                           (uint8_t*)memory_region_get_ram_ptr(region) + offset,
                           size, only_writes);
  }
  if (!only_writes) {
    rs_note_read(is_answered);
  }
}

MemTxResult WRAP(address_space_rw)(RsSpaceToCopy* space, hwaddr address,
                                   MemTxAttrs attributes, void* data,
                                   hwaddr size, bool writes) {
  /* A copy from memory to memory goes on in two places by turns. */
  static hwaddr last_end[2];
  if (size != 0) {
    ++*(address == last_end[writes] ? &rs_meter->streamed : &rs_meter->jumps);
    last_end[writes] = address + size;
  }
  rs_see_dma(address, size, writes);
  notice(space, address, size, writes);
  return REAL(address_space_rw)(space, address, attributes, data, size, writes);
}

/* What address_space_read becomes, unless its length is a constant. */
MemTxResult WRAP(address_space_read_full)(RsSpaceToRead* space, hwaddr address,
                                          MemTxAttrs attributes, void* data,
                                          hwaddr size) {
  notice(space, address, size, false);
  return REAL(address_space_read_full)(space, address, attributes, data, size);
}

static void notice_physical(hwaddr address, hwaddr size, bool writes) {
  rs_see_dma(address, size, writes);
  notice(&address_space_memory, address, size, writes);
}

RS_WRAP_PHYSICAL_DMA(notice_physical)

/* Devices also read what they map for writing, as AHCI does its commands. */

void* WRAP(address_space_map)(RsSpaceToMap* space, hwaddr address, hwaddr* size,
                              bool writes, MemTxAttrs attributes) {
  rs_see_dma(address, *size, writes);
  notice(space, address, *size, false);
  hwaddr wanted = *size;
  void* mapped =
      REAL(address_space_map)(space, address, size, writes, attributes);
  /* A long transfer to what is not RAM goes through a small buffer. */
  static hwaddr last_end;
  if (mapped && *size < wanted) {
    rs_meter->streamed += address == last_end;
    last_end = address + *size;
  }
  return mapped;
}

int64_t WRAP(address_space_cache_init)(MemoryRegionCache* cache,
                                       RsSpaceToCache* space, hwaddr address,
                                       hwaddr size, bool writes) {
  rs_meter->long_tables += size > LONGEST_RING;
  notice(space, address, size, false);
  return REAL(address_space_cache_init)(cache, space, address, size, writes);
}

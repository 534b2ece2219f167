/*
 * Short cuts to flash and RAM. QEMU finds each word of an exception frame
 * through the memory map, which is most of the cost of an interrupt.
 */
#include "qemu/osdep.h"

#include "cpu.h"
#include "exec/memory.h"
#include "exec/ram_addr.h"
#include "firmware/firmware.h"
#include "internals.h"

DECLARE_HOOK(address_space_ldl);
DECLARE_HOOK(address_space_stl_le);

/* Of the generic machine, whose memory map never changes. */
typedef struct Page {
  hwaddr address;
  uint8_t* host; /* Null if it is not memory. */
  ram_addr_t ram;
  bool writable;
  bool known;
  uint8_t misses; /* In QEMU's TLB. */
} Page;

static RS_KEPT Page pages[256];

static __attribute__((noinline)) void find_page(Page* page, hwaddr start) {
  *page = (Page){.address = start, .known = true};
  RCU_READ_LOCK_GUARD();
  hwaddr offset;
  hwaddr length = RS_REGION_GRAIN;
  MemoryRegion* region =
      address_space_translate(cpu_get_address_space(first_cpu, 0), start,
                              &offset, &length, false, MEMTXATTRS_UNSPECIFIED);
  if ((memory_region_is_ram(region) || memory_region_is_romd(region)) &&
      length == RS_REGION_GRAIN) {
    page->host = (uint8_t*)memory_region_get_ram_ptr(region) + offset;
    page->ram = memory_region_get_ram_addr(region) + offset;
    page->writable = memory_region_is_ram(region) && !region->readonly;
  }
}

static inline Page* page_at(hwaddr address) {
  hwaddr start = address & -(hwaddr)RS_REGION_GRAIN;
  Page* page =
      &pages[(start / RS_REGION_GRAIN + (start >> 22)) % ARRAY_SIZE(pages)];
  if (!page->known || page->address != start) {
    find_page(page, start);
  }
  return page;
}

uint8_t* rs_find_memory(hwaddr address, size_t size) {
  size_t offset = address % RS_REGION_GRAIN;
  if (!rs_generic || !current_cpu || size > RS_REGION_GRAIN - offset) {
    return NULL;
  }
  uint8_t* host = page_at(address)->host;
  return host ? host + offset : NULL;
}

static bool holds_code(ram_addr_t address) {
  size_t number = address >> TARGET_PAGE_BITS;
  return !test_bit((long)(number % DIRTY_MEMORY_BLOCK_SIZE),
                   ram_list.dirty_memory[DIRTY_MEMORY_CODE]
                       ->blocks[number / DIRTY_MEMORY_BLOCK_SIZE]);
}

/*
 * Filling the TLB costs as much as dozens of these. It is emptied at each task
 * switch, and never holds a page that has a stack's guard in it.
 */
uint8_t* rs_bypass_tlb(uint32_t address, bool writes) {
  enum { MISSES_A_FILL = 32 };
  Page* page = page_at(address);
  return page->host && ++page->misses % MISSES_A_FILL != 0 &&
                 (!writes || (page->writable && !holds_code(page->ram)))
             ? page->host + address % RS_REGION_GRAIN
             : NULL;
}

uint32_t WRAP(address_space_ldl)(AddressSpace* space, hwaddr address,
                                 MemTxAttrs attributes, MemTxResult* result) {
  const uint8_t* host = result ? rs_find_memory(address, 4) : NULL;
  if (!host) {
    return REAL(address_space_ldl)(space, address, attributes, result);
  }
  *result = MEMTX_OK;
  return ldl_le_p(host);
}

void WRAP(address_space_stl_le)(AddressSpace* space, hwaddr address,
                                uint32_t value, MemTxAttrs attributes,
                                MemTxResult* result) {
  if (first_cpu) {
    rs_tell_watcher(address, 4, value);
  }
  uint8_t* host = result ? rs_find_memory(address, 4) : NULL;
  if (host && page_at(address)->writable &&
      !holds_code(page_at(address)->ram)) {
    stl_le_p(host, value);
    *result = MEMTX_OK;
  } else {
    REAL(address_space_stl_le)(space, address, value, attributes, result);
  }
}

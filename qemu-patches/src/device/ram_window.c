/* Spares the guest's many small accesses to RAM a search of the memory map. */
#include "qemu/osdep.h"

#include "device/ram_window.h"

#include "hw/core/cpu.h"
#include "ringside/compat.h"

/* From the lowest address asked for, to the end of its stretch of RAM. */
static struct {
  uint64_t start;
  uint64_t size;
  uint8_t* bytes;
} window;

static void close_window(MemoryListener* listener G_GNUC_UNUSED) {
  window.size = 0;
}

static void move_window(uint64_t address) {
  static MemoryListener listener = {.commit = close_window};
  if (!listener.address_space) {
    memory_listener_register(&listener, first_cpu->as);
  }
  RCU_READ_LOCK_GUARD();
  hwaddr offset;
  hwaddr size = UINT64_MAX;
  MemoryRegion* region = address_space_translate(
      first_cpu->as, address, &offset, &size, true, MEMTXATTRS_UNSPECIFIED);
  if (region == current_machine->ram && memory_region_is_ram(region) &&
      !memory_region_get_dirty_log_mask(region)) {
    window.start = address;
    window.size = size;
    window.bytes = (uint8_t*)memory_region_get_ram_ptr(region) + offset;
  }
}

static uint8_t* in_window(uint64_t address, size_t size) {
  uint64_t offset = address - window.start;
  return offset < window.size && size <= window.size - offset
             ? window.bytes + offset
             : NULL;
}

uint8_t* rs_find_ram(uint64_t address, size_t size) {
  if (!in_window(address, size) && address < current_machine->ram_size) {
    move_window(address);
  }
  return in_window(address, size);
}

/* What a guest finds in its address spaces, and whose each part is. */
#include "qemu/osdep.h"

#include "device/regions.h"
#include "hw/core/cpu.h"
#include "ringside/compat.h"

typedef struct Listing {
  LibqemuMappingFound* found;
  void* context;
  bool is_ports;
} Listing;

/* The innermost, since a list of ports is an object of its own. */
static Object* device_of(const MemoryRegion* region) {
  Object* object = OBJECT(region)->parent;
  while (object && !object_dynamic_cast(object, TYPE_DEVICE)) {
    object = object->parent;
  }
  return object;
}

static bool visit(Int128 start, Int128 size, const MemoryRegion* region,
                  hwaddr offset, void* opaque) {
  const Listing* listing = opaque;
  Object* device = device_of(region);
  g_autofree char* path = device ? object_get_canonical_path(device) : NULL;
  bool is_ram = region == current_machine->ram;
  if ((!is_ram || offset == 0) && int128_gethi(size) == 0) {
    listing->found(listing->context,
                   &(LibqemuMapping){
                       .start = int128_get64(start),
                       .size = int128_get64(size),
                       .is_ports = listing->is_ports,
                       .is_ram = is_ram,
                       .type = device ? object_get_typename(device) : "",
                       .path = path ? path : "",
                   });
  }
  return false;
}

void rs_list_regions(LibqemuMappingFound* found, void* context) {
  RCU_READ_LOCK_GUARD();
  flatview_for_each_range(address_space_to_flatview(&address_space_io), visit,
                          &(Listing){found, context, true});
  flatview_for_each_range(address_space_to_flatview(first_cpu->as), visit,
                          &(Listing){found, context, false});
}

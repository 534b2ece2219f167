/* qtest's operations, called directly. */
#include "qemu/osdep.h"

#include "device/compare.h"
#include "device/coverage.h"
#include "device/details.h"
#include "device/dma.h"
#include "device/far_ends.h"
#include "device/queues.h"
#include "device/ram_window.h"
#include "device/regions.h"
#include "hw/core/cpu.h"
#include "hw/virtio/virtio.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"
#include "ringside/compat.h"
#include "runtime/runtime.h"

/* The guest's own reads are not DMA. */
DECLARE_HOOK(address_space_read_full);

static GPtrArray* virtio_devices;

static void read_memory(uint64_t address, void* data, size_t size) {
  const uint8_t* ram = rs_find_ram(address, size);
  if (ram) {
    memcpy(data, ram, size);
  } else {
    REAL(address_space_read_full)(first_cpu->as, address,
                                  MEMTXATTRS_UNSPECIFIED, data, size);
  }
}

static void write_memory(uint64_t address, const void* data, size_t size) {
  uint8_t* ram = rs_find_ram(address, size);
  if (ram) {
    memcpy(ram, data, size);
  } else {
    address_space_write(first_cpu->as, address, MEMTXATTRS_UNSPECIFIED, data,
                        size);
  }
}

static uint32_t port_in(uint16_t port, unsigned size) {
  return size == 1 ? cpu_inb(port) : size == 2 ? cpu_inw(port) : cpu_inl(port);
}

static void port_out(uint16_t port, unsigned size, uint32_t value) {
  if (size == 1) {
    cpu_outb(port, value);
  } else if (size == 2) {
    cpu_outw(port, value);
  } else {
    cpu_outl(port, value);
  }
}

static int64_t virtual_clock(void) {
  return qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

static int64_t next_timer(void) {
  return qemu_clock_deadline_ns_all(QEMU_CLOCK_VIRTUAL, QEMU_TIMER_ATTR_ALL);
}

static void advance_clock(int64_t nanoseconds) {
  int64_t now = virtual_clock();
  rs_clock_pass(nanoseconds);
  qemu_clock_advance_virtual_time(now + MIN(nanoseconds, INT64_MAX - now));
}

/*
 * main_loop_wait's work, without GLib's main context around it. A device that
 * keeps giving the loop work is busy, not hung: QEMU would still answer.
 */
static void settle(void) {
  enum { MOST_TURNS = 512 };
  bool progress = true;
  for (int turn = 0; progress && turn < MOST_TURNS; turn++) {
    rs_charge(1);
    progress = aio_poll(qemu_get_aio_context(), false);
    if (!progress) {
      progress = aio_poll(iohandler_get_aio_context(), false);
      progress |= qemu_clock_run_all_timers();
      progress |= rs_run_rcu_callbacks();
    }
  }
}

static void set_irq(const char* path, const char* name, int number, int level) {
  Object* object = object_resolve_path(path, NULL);
  DeviceState* device = (DeviceState*)object_dynamic_cast(object, TYPE_DEVICE);
  if (!device) {
    return;
  }
  NamedGPIOList* list;
  QLIST_FOREACH(list, &device->gpios, node) {
    if (g_strcmp0(list->name, name) == 0 && number >= 0 &&
        number < list->num_in) {
      qemu_set_irq(list->in[number], level);
    }
  }
}

static bool broken(void) {
  for (unsigned i = 0; i < virtio_devices->len; i++) {
    if (((const VirtIODevice*)virtio_devices->pdata[i])->broken) {
      return true;
    }
  }
  return false;
}

static int note_virtio_device(Object* object, void* context G_GNUC_UNUSED) {
  if (object_dynamic_cast(object, TYPE_VIRTIO_DEVICE)) {
    g_ptr_array_add(virtio_devices, object_ref(object));
  }
  return 0;
}

void rs_machine_started(void) {
  if (!first_cpu) {
    rs_stop(LIBQEMU_STOP_UNSUPPORTED, "the machine has no CPU");
  }
  virtio_devices = g_ptr_array_new();
  object_child_foreach_recursive(object_get_root(), note_virtio_device, NULL);
  /* Or an aio_poll that does not block would skip the fds, and miss a kick. */
  qemu_get_aio_context()->poll_disable_cnt++;
  settle();
  rs_skip_unused_queues();
  rs_adopt_far_ends();
  rs_heap_forget_holes();
}

const LibqemuDevice rs_device = {
    .select_coverage = rs_select_coverage,
    .add_details = rs_add_details,
    .read = read_memory,
    .write = write_memory,
    .port_in = port_in,
    .port_out = port_out,
    .clock = virtual_clock,
    .next_timer = next_timer,
    .advance_clock = advance_clock,
    .set_irq = set_irq,
    .settle = settle,
    .broken = broken,
    .watch_compares = rs_watch_compares,
    .watch_dma = rs_watch_dma,
    .device_file = rs_device_file,
    .file_of_edge = rs_file_of_edge,
    .list_regions = rs_list_regions,
};

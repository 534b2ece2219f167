/* Edge coverage of device code, and the count that bounds an input's work. */
#include "qemu/osdep.h"

#include <fnmatch.h>

#include "device/coverage.h"
#include "device/details.h"
#include "device/observe.h"
#include "hw/virtio/virtio.h"
#include "monitor/qdev.h"
#include "qemu/coroutine.h"
#include "ringside/compat.h"
#include "runtime/runtime.h"

DECLARE_HOOK(qdev_device_add);
DECLARE_HOOK(qemu_coroutine_create);
DECLARE_HOOK(virtqueue_push);
DECLARE_HOOK(memory_region_dispatch_read);
DECLARE_HOOK(memory_region_dispatch_write);

/* An MMIO access and a coroutine each take about as long as so many edges. */
enum { MMIO_WORK = 16, COROUTINE_WORK = 16 };

void __sanitizer_cov_trace_pc_guard_init(const uint32_t* first G_GNUC_UNUSED,
                                         const uint32_t* end G_GNUC_UNUSED) {}

/* Wraps past zero, so that an edge that ran never looks as if it had not. */
static inline void count_hit(uint32_t index) {
  uint8_t* counter = &rs_meter->map[index];
  uint8_t sum;
  bool wrapped = __builtin_add_overflow(*counter, (uint8_t)1, &sum);
  *counter = sum + wrapped;
}

/* The counters for cases follow the edges', once those are chosen. */
enum { CASE_COUNTERS = 1024 };
static uint32_t first_case;
/* Enough to get from a DMA helper through the checks on a descriptor. */
enum { EDGES_AFTER_AN_ANSWER = 12 };
static uint32_t edges_after_answer;
RsDetails rs_details;

void __sanitizer_cov_trace_pc_guard(const uint32_t* guard) {
  rs_details.last_edge = *guard;
  /* Each count in the sink would have to wait for the last. */
  if (*guard != 0) {
    count_hit(*guard);
    if (unlikely(edges_after_answer != 0)) {
      edges_after_answer--;
      rs_count_detail(~*guard);
    }
  }
  rs_charge(1);
}

void rs_count_case(uint32_t site, uint64_t value, const uint64_t* cases,
                   size_t count) {
  if (rs_details.last_edge == 0 || first_case == 0) {
    return;
  }
  size_t at = 0;
  for (size_t left = count; left > 1; left -= left / 2) {
    at += cases[at + left / 2] <= value ? left / 2 : 0;
  }
  if (count != 0 && cases[at] == value) {
    rs_meter
        ->map[first_case + (site * 0x9e3779b1U / 65536 + at) % CASE_COUNTERS] =
        1;
  }
}

size_t rs_select_coverage(const char* const* globs, size_t count) {
  uint32_t next = 1;
  for (const RsEdges* edges = rs_edges; edges->file; edges++) {
    bool selected = false;
    for (size_t i = 0; i < count; i++) {
      selected |= fnmatch(globs[i], edges->file, 0) == 0;
    }
    for (uint32_t* guard = edges->first; guard != edges->end; guard++) {
      *guard = selected ? next++ : 0;
    }
  }
  first_case = next;
  return next + CASE_COUNTERS;
}

size_t rs_add_details(void) {
  /* A device uses about as many as it has edges, so few are shared. */
  rs_details.first = first_case + CASE_COUNTERS;
  rs_details.count = MIN(2 * first_case + 2048, 16384);
  return rs_details.first + rs_details.count;
}

void rs_note_read(bool is_answered) {
  edges_after_answer =
      is_answered && rs_details.count != 0 ? EDGES_AFTER_AN_ANSWER : 0;
}

const char* rs_file_of_edge(size_t counter) {
  for (const RsEdges* edges = rs_edges; edges->file; edges++) {
    if (edges->first != edges->end && edges->first[0] <= counter &&
        counter <= edges->end[-1]) {
      return edges->file;
    }
  }
  return "";
}

static GPtrArray* device_files;

/* The map has no other use during boot, so it counts hits by file here. */
DeviceState* WRAP(qdev_device_add)(QemuOpts* options, Error** error) {
  for (uint32_t file = 0; rs_edges[file].file; file++) {
    for (uint32_t* guard = rs_edges[file].first; guard != rs_edges[file].end;
         guard++) {
      *guard = file + 1;
    }
    rs_meter->map[file + 1] = 0;
  }
  rs_heap_forget_holes();
  DeviceState* device = REAL(qdev_device_add)(options, error);
  device_files = device_files ? device_files : g_ptr_array_new();
  for (uint32_t file = 0; rs_edges[file].file; file++) {
    if (rs_meter->map[file + 1]) {
      g_ptr_array_add(device_files, (char*)rs_edges[file].file);
    }
  }
  return device;
}

const char* rs_device_file(size_t index) {
  return device_files && index < device_files->len ? device_files->pdata[index]
                                                   : NULL;
}

void WRAP(virtqueue_push)(VirtQueue* queue, const VirtQueueElement* element,
                          unsigned length) {
  rs_meter->completed++;
  REAL(virtqueue_push)(queue, element, length);
}

/* A device may ask the block layer something for each byte. */
Coroutine* WRAP(qemu_coroutine_create)(CoroutineEntry* entry, void* argument) {
  rs_charge(COROUTINE_WORK);
  return REAL(qemu_coroutine_create)(entry, argument);
}

/*
 * A long DMA into MMIO loops in QEMU's core, which is not instrumented. One
 * that sweeps over addresses where nothing is comes to their end.
 */
static void count_mmio(hwaddr offset, MemOp op, bool writes) {
  enum { BLOCK = 64 * 1024 };
  static hwaddr last_end[2];
  rs_meter->streamed +=
      offset == last_end[writes] && offset != 0 && offset % BLOCK == 0;
  last_end[writes] = offset + memop_size(op);
  rs_charge(MMIO_WORK);
}

MemTxResult WRAP(memory_region_dispatch_read)(MemoryRegion* region,
                                              hwaddr offset, uint64_t* value,
                                              MemOp op, MemTxAttrs attributes) {
  count_mmio(offset, op, false);
  MemTxResult result =
      REAL(memory_region_dispatch_read)(region, offset, value, op, attributes);
  rs_see_mmio(region, offset, *value, op, false);
  return result;
}

MemTxResult WRAP(memory_region_dispatch_write)(MemoryRegion* region,
                                               hwaddr offset, uint64_t value,
                                               MemOp op,
                                               MemTxAttrs attributes) {
  count_mmio(offset, op, true);
  rs_see_mmio(region, offset, value, op, true);
  return REAL(memory_region_dispatch_write)(region, offset, value, op,
                                            attributes);
}

/*
 * The runtime stands between QEMU (with its static GLib) and the C library, so
 * that no state of the machine lives in libc or in the kernel.
 *
 * The build passes --wrap=NAME to the linker for each WRAP(NAME) that our
 * sources define, which sends QEMU's references to NAME here.
 */
#ifndef RINGSIDE_RUNTIME_H
#define RINGSIDE_RUNTIME_H

#include "libqemu.h"

#define WRAP(name) __wrap_##name
#define REAL(name) __real_##name
#define DECLARE_REAL(name) extern __typeof__(name) REAL(name)
/* For a function of QEMU's, listed in hooks.txt. Its type may change. */
#define DECLARE_HOOK(name) extern __typeof__(name) WRAP(name), REAL(name)

/* For a variable that no restore takes back. */
#define RS_KEPT __attribute__((section(".ringside.kept")))

#define RS_PAGE ((size_t)4096)

/* host.c */
extern const LibqemuHost* rs_host;
extern LibqemuMeter* rs_meter;
void rs_attach(const LibqemuHost* host);
void rs_log(const char* text, size_t size);
G_NORETURN void rs_stop(LibqemuStop why, const char* format, ...)
    G_GNUC_PRINTF(2, 3);

static inline void rs_charge(int64_t work) {
  rs_meter->budget -= work;
  if (unlikely(rs_meter->budget <= 0)) {
    rs_host->budget_spent(rs_host->context);
  }
}

/* areas.c */
typedef struct RsSpan {
  char* start;
  size_t size;
} RsSpan;

RsSpan rs_heap_area(void);
/* Zeroed pages that are never given back. Null when there are no more. */
void* rs_allocate_pages(size_t size, size_t alignment);
/* Pages that are zero already stay clean, and so need no restore. */
void rs_zero(void* start, size_t size);
size_t rs_list_areas(LibqemuArea areas[LIBQEMU_MAX_AREAS]);

/* heap.c */
/*
 * Start-up leaves free blocks all over the heap. What is allocated after this
 * lies together instead, and so a run that writes to it dirties fewer pages.
 */
void rs_heap_forget_holes(void);
void rs_heap_seal(void);
/* While set, blocks come from libc, and so outlive restores. */
void rs_heap_use_libc(bool use);
bool rs_heap_find_block(uintptr_t address, LibqemuBlock* block);

/* clock.c */
void rs_clock_pass(int64_t nanoseconds);

/* threads.c: runs the callbacks that QEMU's RCU thread would have. */
bool rs_run_rcu_callbacks(void);

/* Each architecture's library defines this. It runs once QEMU has started. */
void rs_machine_started(void);

#endif

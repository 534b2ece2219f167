/*
 * The memory that holds the machine. It lies at one address in every process,
 * so that code which hashes or orders pointers behaves alike in all of them.
 */
#include "qemu/osdep.h"

#include <link.h>

#include "qemu/cutils.h"
#include "qemu/madvise.h"
#include "qemu/units.h"
#include "runtime/runtime.h"
#include "runtime/shadow.h"

/* Clear of the kernel's own choices, and of AddressSanitizer's allocator. */
#define ARENA ((char*)0x200000000000)
#define HEAP_SIZE (2 * GiB)
#define PAGES_SIZE (6 * GiB)
/* QEMU's coroutine stack size. Below each stack lies a guard page. */
#define STACK_SIZE (1 * MiB)
#define STACK_STRIDE (STACK_SIZE + RS_PAGE)
/* A multiple of 8, so that the stacks' shadow is whole pages. */
#define STACK_COUNT 1536

#define PAGES_START (ARENA + HEAP_SIZE)
#define STACKS_START (PAGES_START + PAGES_SIZE)
#define ARENA_SIZE (HEAP_SIZE + PAGES_SIZE + STACK_COUNT * STACK_STRIDE)

/* Further apart than a 32-bit offset times the size of a pixel reaches. */
#define ISLAND_STRIDE (64 * GiB)
enum { OTHER_AREAS = 6, MOST_ISLANDS = LIBQEMU_MAX_AREAS - OTHER_AREAS };

QEMU_BUILD_BUG_ON(ARENA_SIZE > LIBQEMU_RESERVED_MIB * MiB);

/* From libqemu.ld. */
extern char rs_statics_start[], rs_statics_end[];

DECLARE_REAL(madvise);
DECLARE_HOOK(qemu_anon_ram_alloc);
DECLARE_HOOK(qemu_anon_ram_free);
DECLARE_HOOK(qemu_madvise);
DECLARE_HOOK(qemu_alloc_stack);
DECLARE_HOOK(qemu_free_stack);

static size_t pages_used;
static size_t pages_size = PAGES_SIZE;
static LibqemuArea islands[MOST_ISLANDS];
static unsigned island_count;
static bool areas_are_listed;
static unsigned stacks_used;
static unsigned spare_stack_count;
static void* spare_stacks[STACK_COUNT];

static void map_at(char* start, size_t size) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
  if (mmap(start, size, PROT_READ | PROT_WRITE, flags, -1, 0) != start) {
    rs_stop(LIBQEMU_STOP_UNSUPPORTED, "cannot map QEMU's memory: %s",
            strerror(errno));
  }
  REAL(madvise)(start, size, MADV_NOHUGEPAGE);
}

RsSpan rs_heap_area(void) {
  static bool mapped;
  if (!mapped) {
    map_at(ARENA, ARENA_SIZE);
    mapped = true;
  }
  return (RsSpan){ARENA, HEAP_SIZE};
}

void* rs_allocate_pages(size_t size, size_t alignment) {
  size_t offset = ROUND_UP(pages_used, alignment);
  if (offset > pages_size || size > pages_size - offset) {
    errno = ENOMEM;
    return NULL;
  }
  size = ROUND_UP(size, RS_PAGE);
  if (offset + size < pages_size) {
    rs_shadow_mark(PAGES_START + offset + size, RS_PAGE, RS_SHADOW_REDZONE);
  }
  pages_used = offset + size + RS_PAGE;
  return PAGES_START + offset;
}

/*
 * An island has nothing mapped around it, so a device that leaves its RAM or
 * video memory faults at once, as it does at a plain QEMU's guard page. It
 * takes its share of the address space from the end of the pages.
 */
static void* allocate_island(size_t size) {
  size = ROUND_UP(size, RS_PAGE);
  if (pages_used + size >= pages_size) {
    errno = ENOMEM;
    return NULL;
  }
  pages_size -= size;
  munmap(PAGES_START + pages_size, size);
  char* start = ARENA + (island_count + 1) * ISLAND_STRIDE;
  map_at(start, size);
  rs_shadow_mark(start + size, RS_PAGE, RS_SHADOW_REDZONE);
  islands[island_count++] = (LibqemuArea){start, size, true};
  return start;
}

void* WRAP(qemu_anon_ram_alloc)(size_t size, uint64_t* alignment,
                                bool shared G_GNUC_UNUSED,
                                bool noreserve G_GNUC_UNUSED) {
  if (alignment) {
    *alignment = QEMU_VMALLOC_ALIGN;
  }
  return libqemu.device && !areas_are_listed && island_count < MOST_ISLANDS
             ? allocate_island(size)
             : rs_allocate_pages(size, QEMU_VMALLOC_ALIGN);
}

void WRAP(qemu_anon_ram_free)(void* start G_GNUC_UNUSED,
                              size_t size G_GNUC_UNUSED) {}

void rs_zero(void* start, size_t size) {
  for (size_t done = 0; done < size; done += RS_PAGE) {
    size_t part = MIN(RS_PAGE, size - done);
    if (!buffer_is_zero((char*)start + done, part)) {
      memset((char*)start + done, 0, part);
    }
  }
}

/* Huge pages would defeat tracking, and a discarded page would escape it. */
int WRAP(madvise)(void* start, size_t size, int advice) {
  if (advice == MADV_DONTNEED) {
    rs_charge((int64_t)(size / RS_PAGE));
    rs_zero(start, size);
  }
  return 0;
}

int WRAP(qemu_madvise)(void* start, size_t size, int advice) {
  return WRAP(madvise)(start, size, advice);
}

void* WRAP(qemu_alloc_stack)(size_t* size) {
  char* stack;
  if (spare_stack_count > 0) {
    stack = spare_stacks[--spare_stack_count];
    rs_shadow_mark(stack, STACK_SIZE, RS_SHADOW_VALID);
  } else if (stacks_used < STACK_COUNT) {
    stack = STACKS_START + ++stacks_used * STACK_STRIDE - STACK_SIZE;
    /* A guard outlives a restore, which is harmless: it stays a guard. */
    mprotect(stack - RS_PAGE, RS_PAGE, PROT_NONE);
  } else {
    rs_stop(LIBQEMU_STOP_UNSUPPORTED, "more than %d coroutines", STACK_COUNT);
  }
  *size = STACK_SIZE;
  return stack;
}

void WRAP(qemu_free_stack)(void* stack, size_t size G_GNUC_UNUSED) {
  spare_stacks[spare_stack_count++] = stack;
}

static int find_thread_locals(struct dl_phdr_info* module,
                              size_t size G_GNUC_UNUSED, void* result) {
  bool ours = false;
  size_t locals_size = 0;
  for (int i = 0; i < module->dlpi_phnum; i++) {
    const ElfW(Phdr)* header = &module->dlpi_phdr[i];
    uintptr_t offset =
        (uintptr_t)rs_statics_start - module->dlpi_addr - header->p_vaddr;
    ours |= header->p_type == PT_LOAD && offset < header->p_memsz;
    if (header->p_type == PT_TLS) {
      locals_size = header->p_memsz;
    }
  }
  if (ours) {
    *(LibqemuArea*)result = (LibqemuArea){module->dlpi_tls_data, locals_size};
  }
  return ours;
}

size_t rs_list_areas(LibqemuArea areas[LIBQEMU_MAX_AREAS]) {
  areas_are_listed = true;
  size_t count = 0;
  dl_iterate_phdr(find_thread_locals, &areas[count++]);
  areas[count++] =
      (LibqemuArea){rs_statics_start, rs_statics_end - rs_statics_start};
  areas[count++] = (LibqemuArea){ARENA, HEAP_SIZE, true};
  for (unsigned i = 0; i < island_count; i++) {
    areas[count++] = islands[i];
  }
  areas[count++] = (LibqemuArea){PAGES_START, pages_size, true};
  areas[count++] = (LibqemuArea){STACKS_START, STACK_COUNT * STACK_STRIDE, true,
                                 STACK_STRIDE};
  if (RS_SANITIZED) {
    areas[count++] =
        (LibqemuArea){rs_shadow_of(ARENA), ARENA_SIZE / RS_SHADOW_GRAIN, true};
  }
  return count;
}

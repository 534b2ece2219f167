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
static unsigned stacks_used;
static unsigned spare_stack_count;
static void* spare_stacks[STACK_COUNT];

RsSpan rs_heap_area(void) {
  static bool mapped;
  if (!mapped) {
    int flags =
        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    if (mmap(ARENA, ARENA_SIZE, PROT_READ | PROT_WRITE, flags, -1, 0) !=
        ARENA) {
      rs_stop(LIBQEMU_STOP_UNSUPPORTED, "cannot map QEMU's memory: %s",
              strerror(errno));
    }
    REAL(madvise)(ARENA, ARENA_SIZE, MADV_NOHUGEPAGE);
    mapped = true;
  }
  return (RsSpan){ARENA, HEAP_SIZE};
}

void* rs_allocate_pages(size_t size, size_t alignment) {
  size_t offset = ROUND_UP(pages_used, alignment);
  if (offset > PAGES_SIZE || size > PAGES_SIZE - offset) {
    errno = ENOMEM;
    return NULL;
  }
  size = ROUND_UP(size, RS_PAGE);
  if (offset + size < PAGES_SIZE) {
    rs_shadow_mark(PAGES_START + offset + size, RS_PAGE, RS_SHADOW_REDZONE);
  }
  pages_used = offset + size + RS_PAGE;
  return PAGES_START + offset;
}

void* WRAP(qemu_anon_ram_alloc)(size_t size, uint64_t* alignment,
                                bool shared G_GNUC_UNUSED,
                                bool noreserve G_GNUC_UNUSED) {
  if (alignment) {
    *alignment = QEMU_VMALLOC_ALIGN;
  }
  return rs_allocate_pages(size, QEMU_VMALLOC_ALIGN);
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
  size_t count = 0;
  dl_iterate_phdr(find_thread_locals, &areas[count++]);
  areas[count++] =
      (LibqemuArea){rs_statics_start, rs_statics_end - rs_statics_start};
  areas[count++] = (LibqemuArea){ARENA, HEAP_SIZE, true};
  areas[count++] = (LibqemuArea){PAGES_START, PAGES_SIZE, true};
  areas[count++] = (LibqemuArea){STACKS_START, STACK_COUNT * STACK_STRIDE, true,
                                 STACK_STRIDE};
  if (RS_SANITIZED) {
    areas[count++] =
        (LibqemuArea){rs_shadow_of(ARENA), ARENA_SIZE / RS_SHADOW_GRAIN, true};
  }
  return count;
}

/*
 * QEMU's malloc: a bump pointer and a free list a size class. All of its state
 * is restored with the machine, and a run touches few pages.
 */
#include "qemu/osdep.h"

#include "qemu/host-utils.h"
#include "qemu/units.h"
#include "runtime/runtime.h"
#include "runtime/shadow.h"

DECLARE_REAL(free);
DECLARE_REAL(realloc);
DECLARE_REAL(posix_memalign);

enum { ALIGNMENT = 16, CLASS_COUNT = 128 };
enum { LIVE = 0x4c49, FREED = 0x4652 };

/* A sanitized heap reuses no freed block until a run has taken this much. */
#define QUARANTINE (64 * MiB)

/*
 * Each chunk starts with a header, and a block that needed padding for its
 * alignment has a second one right before it, with only `padding` set.
 */
typedef struct Header {
#ifdef RINGSIDE_SANITIZED
  uintptr_t allocated_by[LIBQEMU_BLOCK_FRAMES];
  uintptr_t freed_by[LIBQEMU_BLOCK_FRAMES];
#endif
  uint32_t next_free; /* As an offset from the heap's start; 0 ends the list. */
  uint32_t size;
  uint32_t padding;
  uint16_t size_class;
  uint16_t state;
} Header;

static struct {
  RsSpan area;
  size_t top;
  size_t sealed_top;
  size_t growth; /* In small blocks, since it was sealed. */
  bool use_libc;
  uint32_t free_lists[CLASS_COUNT];
} heap;

/* Classes are 16 bytes apart up to 256, and then four to each doubling. */
static unsigned class_for(size_t size) {
  if (size <= 256) {
    return DIV_ROUND_UP(size, ALIGNMENT);
  }
  unsigned power = 63 - clz64(size - 1);
  return 17 + (power - 8) * 4 + ((size - 1) >> (power - 2) & 3);
}

static size_t capacity_of(unsigned size_class) {
  if (size_class <= 16) {
    return (size_t)size_class * ALIGNMENT;
  }
  return (size_t)(5 + (size_class - 17) % 4) << (6 + (size_class - 17) / 4);
}

static Header* header_at(size_t offset) {
  return (Header*)(heap.area.start + offset);
}

static char* block_of(Header* header) {
  return (char*)(header + 1) + header->padding;
}

static bool in_heap(const void* address) {
  return (uintptr_t)address - (uintptr_t)heap.area.start < heap.area.size;
}

#ifdef RINGSIDE_SANITIZED
/* By frame pointers, which GLib lacks: its callers are found, it is not. */
static void record_callers(uintptr_t callers[LIBQEMU_BLOCK_FRAMES]) {
  uintptr_t* frame = __builtin_frame_address(0);
  for (int i = 0; i < LIBQEMU_BLOCK_FRAMES; i++) {
    callers[i] = frame ? frame[1] : 0;
    if (frame) {
      uintptr_t step = frame[0] - (uintptr_t)frame;
      frame = step > 0 && step < 64 * KiB && step % 16 == 0
                  ? (uintptr_t*)frame[0]
                  : NULL;
    }
  }
}
#define RECORD_CALLERS(header, field) record_callers((header)->field)
#else
#define RECORD_CALLERS(header, field) ((void)0)
#endif

/*
 * Fresh pages cost a fault and a restore, and no edge tells of them: QEMU's
 * core keeps each old memory map until the step ends. Large blocks are left
 * out, since most are never touched.
 */
static void charge_for_growth(size_t size) {
  enum { USUAL_GROWTH = 2 * MiB, LARGE_BLOCK = 1 * MiB, BYTES_AN_EDGE = 32 };
  if (RS_SANITIZED || !libqemu.device || !heap.sealed_top ||
      size >= LARGE_BLOCK) {
    return;
  }
  heap.growth += size;
  if (heap.growth > USUAL_GROWTH) {
    rs_charge((int64_t)(size / BYTES_AN_EDGE));
  }
}

static Header* take_chunk(unsigned size_class, bool* fresh) {
  bool quarantined = RS_SANITIZED && heap.sealed_top &&
                     heap.top - heap.sealed_top < QUARANTINE;
  *fresh = quarantined || !heap.free_lists[size_class];
  if (!*fresh) {
    Header* header = header_at(heap.free_lists[size_class]);
    heap.free_lists[size_class] = header->next_free;
    return header;
  }
  if (!heap.top) {
    heap.area = rs_heap_area();
    heap.top = ALIGNMENT;
  }
  size_t size = sizeof(Header) + capacity_of(size_class);
  if (size + sizeof(Header) > heap.area.size - heap.top) {
    return NULL;
  }
  charge_for_growth(size);
  heap.top += size;
  return header_at(heap.top - size);
}

/*
 * A guest's 32-bit length can ask for more than the heap has. A host would
 * grant that much untouched memory, so one such block at a time lies apart.
 */
#define GIANT_SIZE (4 * GiB + 1 * MiB)
static struct {
  void* start;
  bool taken;
} giant;

static void* take_giant(size_t size, bool zeroed) {
  if (size < 512 * MiB || size > GIANT_SIZE || giant.taken ||
      (zeroed && giant.start)) {
    return NULL;
  }
  if (!giant.start) {
    giant.start = rs_allocate_pages(GIANT_SIZE, RS_PAGE);
  }
  giant.taken = giant.start != NULL;
  return giant.start;
}

static void* allocate(size_t size, size_t alignment, bool zeroed) {
  if (heap.use_libc) {
    void* kept;
    errno = REAL(posix_memalign)(&kept, MAX(alignment, ALIGNMENT), size);
    return errno ? NULL : memset(kept, 0, size);
  }
  if (take_giant(size, zeroed)) {
    return giant.start;
  }
  size_t slack = alignment > ALIGNMENT ? alignment + sizeof(Header) : 0;
  if (size > INT32_MAX || slack > INT32_MAX) {
    errno = ENOMEM;
    return NULL;
  }
  unsigned size_class = class_for(size + slack);
  bool fresh;
  Header* header = take_chunk(size_class, &fresh);
  if (!header) {
    errno = ENOMEM;
    return NULL;
  }
  header->size = size;
  header->size_class = size_class;
  header->state = LIVE;
  header->padding = 0;
  if (slack) {
    char* aligned = QEMU_ALIGN_PTR_UP((char*)(header + 2), alignment);
    header->padding = aligned - (char*)(header + 1);
    ((Header*)aligned)[-1].padding = header->padding;
  }
  char* block = block_of(header);
  RECORD_CALLERS(header, allocated_by);
  /* The next chunk's header is this one's right-hand redzone. */
  rs_shadow_mark(header, 2 * sizeof(Header) + capacity_of(size_class),
                 RS_SHADOW_REDZONE);
  rs_shadow_mark(block, size, RS_SHADOW_VALID);
  return zeroed && !fresh ? memset(block, 0, size) : block;
}

static Header* live_header(void* block) {
  Header* header = (Header*)((char*)block - ((Header*)block)[-1].padding) - 1;
  if (in_heap(header) && header->state == LIVE && block_of(header) == block) {
    return header;
  }
  rs_stop(
      LIBQEMU_STOP_BAD_FREE, "%s",
      in_heap(header) && header->state == FREED ? "double-free" : "bad-free");
}

void WRAP(free)(void* block) {
  if (block && block == giant.start) {
    giant.taken = false;
    return;
  }
  if (!in_heap(block)) {
    /* libc's own. After a restore it would be freed again, so let it leak. */
    if (!heap.sealed_top || heap.use_libc) {
      REAL(free)(block);
    }
    return;
  }
  Header* header = live_header(block);
  size_t offset = (char*)header - heap.area.start;
  header->state = FREED;
  RECORD_CALLERS(header, freed_by);
  rs_shadow_mark(block, header->size, RS_SHADOW_FREED);
  if (offset >= heap.sealed_top) {
    header->next_free = heap.free_lists[header->size_class];
    heap.free_lists[header->size_class] = offset;
  }
}

void* WRAP(malloc)(size_t size) { return allocate(size, ALIGNMENT, false); }

void* WRAP(calloc)(size_t count, size_t size) {
  size_t total;
  return allocate(
      __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total, ALIGNMENT,
      true);
}

void* WRAP(realloc)(void* old, size_t size) {
  if (old && old == giant.start) {
    return size <= GIANT_SIZE ? old : NULL;
  }
  if (old && !in_heap(old)) {
    if (heap.use_libc) {
      return REAL(realloc)(old, size);
    }
    rs_stop(LIBQEMU_STOP_UNSUPPORTED, "realloc of a block of libc's");
  }
  void* block = allocate(size, ALIGNMENT, false);
  if (block && old) {
    memcpy(block, old, MIN(size, live_header(old)->size));
    WRAP(free)(old);
  }
  return block;
}

int WRAP(posix_memalign)(void** block, size_t alignment, size_t size) {
  *block = allocate(size, alignment, false);
  return *block ? 0 : ENOMEM;
}

char* WRAP(strdup)(const char* text) {
  size_t size = strlen(text) + 1;
  char* copy = WRAP(malloc)(size);
  return copy ? memcpy(copy, text, size) : NULL;
}

/* GLib's formatted strings come from here. */
int WRAP(__vasprintf_chk)(char** text, int flag G_GNUC_UNUSED,
                          const char* format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int length = vsnprintf(NULL, 0, format, arguments);
  *text = length < 0 ? NULL : WRAP(malloc)((size_t)length + 1);
  length = *text ? vsnprintf(*text, (size_t)length + 1, format, again) : -1;
  va_end(again);
  return length;
}

void rs_heap_use_libc(bool use) { heap.use_libc = use; }

void rs_heap_forget_holes(void) {
  memset(heap.free_lists, 0, sizeof heap.free_lists);
}

void rs_heap_seal(void) {
  rs_heap_forget_holes();
  heap.sealed_top = heap.top;
}

#ifdef RINGSIDE_SANITIZED
bool rs_heap_find_block(uintptr_t address, LibqemuBlock* block) {
  Header* nearest = NULL;
  uintptr_t least = RS_PAGE;
  for (size_t offset = ALIGNMENT; offset < heap.top;) {
    Header* header = header_at(offset);
    if (header->state != LIVE && header->state != FREED) {
      break;
    }
    uintptr_t start = (uintptr_t)block_of(header);
    uintptr_t end = start + header->size;
    uintptr_t distance =
        address < start ? start - address : address - MIN(address, end);
    if (distance < least) {
      least = distance;
      nearest = header;
    }
    offset += sizeof(Header) + capacity_of(header->size_class);
  }
  if (!nearest) {
    return false;
  }
  block->start = (uintptr_t)block_of(nearest);
  block->size = nearest->size;
  /* Volatile, or this becomes a memcpy, which would find headers poisoned. */
  const volatile Header* header = nearest;
  for (int i = 0; i < LIBQEMU_BLOCK_FRAMES; i++) {
    block->allocated_by[i] = header->allocated_by[i];
    block->freed_by[i] = header->state == FREED ? header->freed_by[i] : 0;
  }
  return true;
}
#endif

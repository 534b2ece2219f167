/*
 * Keeps translated code across restores. TCG's variables lie outside the
 * snapshot (see libqemu.ld), and what it allocates comes from libc. What
 * remains is to drop translations of bytes that a restore has changed.
 */
#include "qemu/osdep.h"

#include "accel/tcg/internal-common.h"
#include "accel/tcg/tb-hash.h"
#include "accel/tcg/tb-jmp-cache.h"
#include "cpu.h"
#include "exec/cputlb.h"
#include "exec/exec-all.h"
#include "exec/ram_addr.h"
#include "exec/tb-flush.h"
#include "exec/translation-block.h"
#include "firmware/firmware.h"
#include "tcg/startup.h"

DECLARE_HOOK(tb_gen_code);
DECLARE_HOOK(cpu_loop_exit);
DECLARE_HOOK(tb_htable_init);
DECLARE_HOOK(tcg_init);
DECLARE_HOOK(tcg_prologue_init);
DECLARE_HOOK(tcg_flush_jmp_cache);
DECLARE_HOOK(get_page_addr_code_hostp);

/* A page of the guest's with translated code, and the bytes that it came from.
 */
typedef struct CodePage {
  ram_addr_t address;
  const uint8_t* host;
  uint8_t* source;
  uint8_t* is_code; /* 0xff for each byte of `source` that counts. */
} CodePage;

static RS_KEPT GArray* code_pages;
static RS_KEPT bool permissions_changed;
/* Since the last restore. */
static RS_KEPT bool translated;

static CodePage* page_for(ram_addr_t address) {
  /* Each page's place in `code_pages`, from 1. */
  static RS_KEPT GHashTable* places;
  if (!code_pages) {
    code_pages = g_array_new(false, false, sizeof(CodePage));
    places = g_hash_table_new(NULL, NULL);
  }
  gpointer key = GSIZE_TO_POINTER(address);
  unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(places, key));
  if (place == 0) {
    CodePage page = {address, qemu_map_ram_ptr(NULL, address),
                     g_malloc0(TARGET_PAGE_SIZE), g_malloc0(TARGET_PAGE_SIZE)};
    g_array_append_val(code_pages, page);
    place = code_pages->len;
    g_hash_table_insert(places, key, GUINT_TO_POINTER(place));
  }
  return &g_array_index(code_pages, CodePage, place - 1);
}

static void note_code(ram_addr_t start, size_t size) {
  CodePage* page = page_for(start & TARGET_PAGE_MASK);
  size_t offset = start - page->address;
  memcpy(page->source + offset, page->host + offset, size);
  memset(page->is_code + offset, 0xff, size);
}

TranslationBlock* WRAP(tb_gen_code)(CPUState* cpu, vaddr pc, uint64_t cs_base,
                                    uint32_t flags, int cflags) {
  translated = true;
  rs_heap_use_libc(true);
  TranslationBlock* block = REAL(tb_gen_code)(cpu, pc, cs_base, flags, cflags);
  ram_addr_t start = tb_page_addr0(block);
  if (start != (ram_addr_t)-1) {
    size_t first =
        MIN(block->size, TARGET_PAGE_SIZE - (start & ~TARGET_PAGE_MASK));
    note_code(start, first);
    if (first < block->size) {
      note_code(tb_page_addr1(block), block->size - first);
    }
  }
  rs_heap_use_libc(false);
  rs_setup->translated(rs_setup->context, pc, block->size);
  return block;
}

/* A translation ends this way when it faults, or when the buffer is full. */
G_NORETURN void WRAP(cpu_loop_exit)(CPUState* cpu) {
  rs_heap_use_libc(false);
  REAL(cpu_loop_exit)(cpu);
  g_assert_not_reached();
}

void WRAP(tb_htable_init)(void) {
  rs_heap_use_libc(true);
  REAL(tb_htable_init)();
  rs_heap_use_libc(false);
}

void WRAP(tcg_init)(size_t size, int split, unsigned cpus) {
  rs_heap_use_libc(true);
  REAL(tcg_init)(size, split, cpus);
  rs_heap_use_libc(false);
}

void WRAP(tcg_prologue_init)(void) {
  rs_heap_use_libc(true);
  REAL(tcg_prologue_init)();
  rs_heap_use_libc(false);
}

void rs_keep_jump_cache(void) {
  rs_heap_use_libc(true);
  tcg_register_thread();
  first_cpu->tb_jmp_cache = g_new0(CPUJumpCache, 1);
  rs_heap_use_libc(false);
}

/*
 * The entries of the jump cache that may be in use. An RTOS has it emptied
 * several times at each task switch, and few are filled in between.
 */
static RS_KEPT uint16_t filled[256];
static RS_KEPT size_t filled_count;

/* QEMU asks this of each block that it then puts in the cache. */
tb_page_addr_t WRAP(get_page_addr_code_hostp)(CPUArchState* env, vaddr address,
                                              void** host) {
  filled[filled_count++ % ARRAY_SIZE(filled)] = tb_jmp_cache_hash_func(address);
  return REAL(get_page_addr_code_hostp)(env, address, host);
}

static void empty_jump_cache(CPUState* cpu) {
  if (filled_count > ARRAY_SIZE(filled) || !cpu->tb_jmp_cache) {
    REAL(tcg_flush_jmp_cache)(cpu);
    filled_count = 0;
  }
  while (filled_count != 0) {
    cpu->tb_jmp_cache->array[filled[--filled_count]].tb = NULL;
  }
}

/* The jump cache remembers what the MPU allowed, and is flushed when that
 * changes. */
void WRAP(tcg_flush_jmp_cache)(CPUState* cpu) {
  permissions_changed = true;
  rs_known_setting = 0;
  cpu == first_cpu && !CPU_NEXT(cpu) ? empty_jump_cache(cpu)
                                     : REAL(tcg_flush_jmp_cache)(cpu);
}

/* A saved TLB would let stores past code that is translated later. */
void rs_before_checkpoint(void) { tlb_flush(first_cpu); }

/* Also the block that ends just before it, which may now go on. */
void rs_retranslate(uint32_t address) {
  AddressSpace* space = cpu_get_address_space(first_cpu, 0);
  RCU_READ_LOCK_GUARD();
  for (int before = 0; before <= 2; before += 2) {
    hwaddr offset;
    hwaddr length = 2;
    MemoryRegion* region =
        address_space_translate(space, address - before, &offset, &length,
                                false, MEMTXATTRS_UNSPECIFIED);
    if (memory_region_is_ram(region) || memory_region_is_romd(region)) {
      ram_addr_t start = memory_region_get_ram_addr(region) + offset;
      tb_invalidate_phys_range(start, start + 1);
    }
  }
}

static bool still_matches(const CodePage* page) {
  uint8_t difference = 0;
  for (size_t i = 0, size = TARGET_PAGE_SIZE; i < size; i++) {
    difference |= (page->host[i] ^ page->source[i]) & page->is_code[i];
  }
  return difference == 0;
}

void rs_after_restore(bool same_checkpoint) {
  rs_apply_tracing();
  if (permissions_changed || !same_checkpoint) {
    empty_jump_cache(first_cpu);
    permissions_changed = false;
  }
  /* Otherwise all code is from the bytes that are back, as it was last time. */
  bool may_differ = translated || !same_checkpoint;
  translated = false;
  DirtyMemoryBlocks* dirty = ram_list.dirty_memory[DIRTY_MEMORY_CODE];
  for (unsigned i = 0; code_pages && i < code_pages->len; i++) {
    CodePage* page = &g_array_index(code_pages, CodePage, i);
    if (may_differ && rs_setup->was_restored(rs_setup->context, page->host) &&
        !still_matches(page)) {
      tb_invalidate_phys_range(page->address,
                               page->address + TARGET_PAGE_SIZE - 1);
      memset(page->is_code, 0, TARGET_PAGE_SIZE);
    }
    /* The restore took back the mark that sends stores to look for code. */
    size_t number = page->address >> TARGET_PAGE_BITS;
    clear_bit((long)(number % DIRTY_MEMORY_BLOCK_SIZE),
              dirty->blocks[number / DIRTY_MEMORY_BLOCK_SIZE]);
  }
}

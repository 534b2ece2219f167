/*
 * A short cut from translated code to the registers of the generic machine,
 * and to memory that is not in the TLB.
 * QEMU's way there passes the TLB, the memory map and several layers of checks,
 * and costs as much as twenty blocks. It remains for whatever may fault.
 */
#include "qemu/osdep.h"

#include "cpu.h"
#include "exec/memopidx.h"
#include "exec/memory.h"
#include "firmware/firmware.h"
#include "internals.h"
#include "tcg/tcg.h"
/* It needs the types above. */
#include "tcg/tcg-ldst.h"

DECLARE_HOOK(helper_ldub_mmu);
DECLARE_HOOK(helper_lduw_mmu);
DECLARE_HOOK(helper_ldul_mmu);
DECLARE_HOOK(helper_stb_mmu);
DECLARE_HOOK(helper_stw_mmu);
DECLARE_HOOK(helper_stl_mmu);

/* A word of the address space, which never changes its meaning. */
typedef struct Word {
  uint32_t address; /* Its last byte, so that none is 0. */
  uint32_t offset;
  MemoryRegion* region; /* Null unless it is one of those below. */
  bool is_peripheral;   /* Otherwise it is the NVIC's or SysTick's. */
} Word;

static RS_KEPT Word words[1024];

static const MemTxAttrs privileged = {.space = ARMSS_NonSecure};

static __attribute__((noinline)) void find_word(Word* word, uint32_t address) {
  hwaddr offset;
  hwaddr length = 4;
  MemoryRegion* region = address_space_translate(
      cpu_get_address_space(first_cpu, 0), address & ~3U, &offset, &length,
      false, privileged);
  *word = (Word){address | 3, offset, NULL, rs_is_peripheral(region)};
  if (length == 4) {
    word->region = word->is_peripheral ? region : rs_core_registers(region);
  }
}

static inline bool is_plain(uint32_t address, unsigned size, MemOpIdx how) {
  return rs_generic && address % size == 0 && !(get_memop(how) & MO_BSWAP);
}

/* Both are null if the access must go another way. */
static inline uint8_t* memory_for(CPUARMState* env, uint32_t address,
                                  unsigned size, MemOpIdx how, bool writes) {
  uint8_t* host =
      is_plain(address, size, how) ? rs_bypass_tlb(address, writes) : NULL;
  return host && rs_may_access(env, address, writes,
                               get_mmuidx(how) | ARM_MMU_IDX_M)
             ? host
             : NULL;
}

static inline const Word* word_for(CPUARMState* env, uint32_t address,
                                   unsigned size, MemOpIdx how, bool writes) {
  if (!is_plain(address, size, how)) {
    return NULL;
  }
  Word* word = &words[(address / 4 + (address >> 10) * 37) % ARRAY_SIZE(words)];
  if (word->address != (address | 3)) {
    find_word(word, address);
  }
  ARMMMUIdx mmu = get_mmuidx(how) | ARM_MMU_IDX_M;
  return word->region &&
                 (word->is_peripheral ||
                  (size == 4 && (mmu & ARM_MMU_IDX_M_PRIV))) &&
                 rs_may_access(env, address, writes, mmu)
             ? word
             : NULL;
}

static uint32_t load(const Word* word, uint32_t address, unsigned size,
                     uintptr_t caller) {
  uint64_t value = 0;
  first_cpu->mem_io_pc = caller;
  rs_count_device_read();
  if (word->is_peripheral) {
    value = rs_setup->read(rs_setup->context, address, size);
  } else {
    word->region->ops->read_with_attrs(word->region->opaque, word->offset,
                                       &value, size, privileged);
  }
  return extract32(value, 0, (int)size * 8);
}

static void store(const Word* word, uint32_t address, unsigned size,
                  uint32_t value, uintptr_t caller) {
  first_cpu->mem_io_pc = caller;
  value = extract32(value, 0, (int)size * 8);
  if (word->is_peripheral) {
    rs_setup->write(rs_setup->context, address, size, value);
  } else {
    rs_note_system_write(word->region, word->offset, value);
    word->region->ops->write_with_attrs(word->region->opaque, word->offset,
                                        value, size, privileged);
  }
}

#define DEFINE_SHORT_CUTS(size, loader, storer)                           \
  tcg_target_ulong WRAP(loader)(CPUArchState * env, uint64_t address,     \
                                MemOpIdx how, uintptr_t caller) {         \
    const uint8_t* host = memory_for(env, address, size, how, false);     \
    if (host) {                                                           \
      return ldn_le_p(host, size);                                        \
    }                                                                     \
    const Word* word = word_for(env, address, size, how, false);          \
    return word ? load(word, address, size, caller)                       \
                : REAL(loader)(env, address, how, caller);                \
  }                                                                       \
  void WRAP(storer)(CPUArchState * env, uint64_t address, uint32_t value, \
                    MemOpIdx how, uintptr_t caller) {                     \
    uint8_t* host = memory_for(env, address, size, how, true);            \
    if (host) {                                                           \
      stn_le_p(host, size, value);                                        \
      return;                                                             \
    }                                                                     \
    const Word* word = word_for(env, address, size, how, true);           \
    word ? store(word, address, size, value, caller)                      \
         : REAL(storer)(env, address, value, how, caller);                \
  }

DEFINE_SHORT_CUTS(1, helper_ldub_mmu, helper_stb_mmu)
DEFINE_SHORT_CUTS(2, helper_lduw_mmu, helper_stw_mmu)
DEFINE_SHORT_CUTS(4, helper_ldul_mmu, helper_stl_mmu)

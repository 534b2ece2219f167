/*
 * Translations that report what they do. They have flags of their own, so the
 * plain ones stay beside them and pay nothing.
 *
 * Time is counted in blocks, so blocks must end where they do otherwise. TCG
 * ends one when it runs short of operations or of temporaries. The calls made
 * here are not counted as the first, and take none of the second.
 */
#include "qemu/osdep.h"

#include "cpu.h"
#include "exec/helper-head.h.inc"
#include "exec/translation-block.h"
#include "firmware/firmware.h"
#include "tcg/helper-info.h"
#include "tcg/tcg-op.h"

DECLARE_HOOK(tcg_gen_qemu_ld_i32_chk);
DECLARE_HOOK(tcg_gen_qemu_st_i32_chk);
DECLARE_HOOK(tcg_gen_qemu_ld_i64_chk);
DECLARE_HOOK(tcg_gen_qemu_st_i64_chk);
DECLARE_HOOK(tcg_gen_atomic_cmpxchg_i32_chk);
DECLARE_HOOK(tcg_gen_setcond_i32);

/* The carry flag, in QEMU's translator. */
extern TCGv_i32 cpu_CF;

RS_KEPT const LibqemuWatcher* rs_watcher;
static RS_KEPT const LibqemuTracer* tracer;

void rs_trace(const LibqemuTracer* wanted) {
  tracer = wanted;
  rs_apply_tracing();
}

void rs_apply_tracing(void) {
  first_cpu->tcg_cflags &= ~RS_CF_TRACED;
  first_cpu->tcg_cflags |= tracer ? RS_CF_TRACED : 0;
}

static uint32_t low_bytes(uint32_t value, unsigned size) {
  return extract32(value, 0, (int)MIN(size, 4) * 8);
}

void rs_tell_watcher(uint32_t address, unsigned size, uint32_t value) {
  if (first_cpu->tcg_cflags & RS_CF_WATCHED) {
    rs_watcher->storing(rs_watcher->context, address, size, value);
  }
}

static void storing(uint32_t address, unsigned size, uint32_t value) {
  rs_tell_watcher(address, size, low_bytes(value, size));
  if (tracer) {
    tracer->storing(tracer->context, address, size, low_bytes(value, size));
  }
}

/* A load may overwrite its address, so that is put in an unused register. */
#define LOADING xregs[0]

static inline void loaded(unsigned size, uint32_t value) {
  uint32_t loading = cpu_env(first_cpu)->LOADING;
  if (first_cpu->tcg_cflags & RS_CF_WATCHED) {
    rs_watcher->loaded(rs_watcher->context, loading, size,
                       low_bytes(value, size));
  }
  if (tracer) {
    tracer->loaded(tracer->context, loading, size, low_bytes(value, size));
  }
}

static void enter_block(uint32_t address) {
  if (tracer) {
    tracer->block(tracer->context, address);
  }
}

static void compare(uint32_t a, uint32_t b) {
  if (tracer) {
    tracer->compared(tracer->context, a, b);
  }
}

static void store_1(uint32_t at, uint32_t value) { storing(at, 1, value); }
static void store_2(uint32_t at, uint32_t value) { storing(at, 2, value); }
static void store_4(uint32_t at, uint32_t value) { storing(at, 4, value); }
static void store_8(uint32_t at, uint64_t value) { storing(at, 8, value); }
static void load_1(uint32_t value) { loaded(1, value); }
static void load_2(uint32_t value) { loaded(2, value); }
static void load_4(uint32_t value) { loaded(4, value); }
static void load_8(uint64_t value) { loaded(8, value); }

static RS_KEPT TCGHelperInfo block_entry = RS_HELPER(enter_block, 0, i32, void);
static RS_KEPT TCGHelperInfo comparison =
    RS_HELPER(compare, TCG_CALL_NO_RWG, i32, i32);
static RS_KEPT TCGHelperInfo loads[] = {
    RS_HELPER(load_1, TCG_CALL_NO_WG, i32, void),
    RS_HELPER(load_2, TCG_CALL_NO_WG, i32, void),
    RS_HELPER(load_4, TCG_CALL_NO_WG, i32, void),
    RS_HELPER(load_8, TCG_CALL_NO_WG, i64, void)};
static RS_KEPT TCGHelperInfo stores[] = {
    RS_HELPER(store_1, TCG_CALL_NO_WG, i32, i32),
    RS_HELPER(store_2, TCG_CALL_NO_WG, i32, i32),
    RS_HELPER(store_4, TCG_CALL_NO_WG, i32, i32),
    RS_HELPER(store_8, TCG_CALL_NO_WG, i32, i64)};

static bool is_reporting(void) {
  return tcg_ctx->gen_tb->cflags & (RS_CF_TRACED | RS_CF_WATCHED);
}

static void begin_load(TCGTemp* address) {
  if (is_reporting()) {
    int operations = tcg_ctx->nb_ops;
    tcg_gen_st_i32(temp_tcgv_i32(address), tcg_env,
                   offsetof(CPUARMState, LOADING));
    tcg_ctx->nb_ops = operations;
  }
}

void rs_emit(TCGHelperInfo* helper, TCGTemp* first, TCGTemp* second) {
  if (!is_reporting()) {
    return;
  }
  int operations = tcg_ctx->nb_ops;
  if (second) {
    tcg_gen_call2(helper->func, helper, NULL, first, second);
  } else if (first) {
    tcg_gen_call1(helper->func, helper, NULL, first);
  } else {
    tcg_gen_call0(helper->func, helper, NULL);
  }
  tcg_ctx->nb_ops = operations;
}

void rs_trace_block(uint32_t address) {
  rs_emit(&block_entry, tcgv_i32_temp(tcg_constant_i32((int32_t)address)),
          NULL);
}

/* Only a subtraction that sets the flags finds the carry this way. */
void WRAP(tcg_gen_setcond_i32)(TCGCond condition, TCGv_i32 result, TCGv_i32 a,
                               TCGv_i32 b) {
  if (result == cpu_CF && condition == TCG_COND_GEU) {
    rs_emit(&comparison, tcgv_i32_temp(a), tcgv_i32_temp(b));
  }
  REAL(tcg_gen_setcond_i32)(condition, result, a, b);
}

void WRAP(tcg_gen_qemu_ld_i32_chk)(TCGv_i32 value, TCGTemp* address, TCGArg mmu,
                                   MemOp op, TCGType type) {
  begin_load(address);
  REAL(tcg_gen_qemu_ld_i32_chk)(value, address, mmu, op, type);
  rs_emit(&loads[op & MO_SIZE], tcgv_i32_temp(value), NULL);
}

void WRAP(tcg_gen_qemu_ld_i64_chk)(TCGv_i64 value, TCGTemp* address, TCGArg mmu,
                                   MemOp op, TCGType type) {
  begin_load(address);
  REAL(tcg_gen_qemu_ld_i64_chk)(value, address, mmu, op, type);
  rs_emit(&loads[MO_64], tcgv_i64_temp(value), NULL);
}

void WRAP(tcg_gen_qemu_st_i32_chk)(TCGv_i32 value, TCGTemp* address, TCGArg mmu,
                                   MemOp op, TCGType type) {
  rs_emit(&stores[op & MO_SIZE], address, tcgv_i32_temp(value));
  REAL(tcg_gen_qemu_st_i32_chk)(value, address, mmu, op, type);
}

void WRAP(tcg_gen_qemu_st_i64_chk)(TCGv_i64 value, TCGTemp* address, TCGArg mmu,
                                   MemOp op, TCGType type) {
  rs_emit(&stores[MO_64], address, tcgv_i64_temp(value));
  REAL(tcg_gen_qemu_st_i64_chk)(value, address, mmu, op, type);
}

/* STREX. */
void WRAP(tcg_gen_atomic_cmpxchg_i32_chk)(TCGv_i32 old, TCGTemp* address,
                                          TCGv_i32 expected, TCGv_i32 value,
                                          TCGArg mmu, MemOp op, TCGType type) {
  rs_emit(&stores[op & MO_SIZE], address, tcgv_i32_temp(value));
  REAL(tcg_gen_atomic_cmpxchg_i32_chk)
  (old, address, expected, value, mmu, op, type);
}

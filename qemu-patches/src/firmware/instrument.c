/* The code that TCG generates at the start of each block. */
#include "qemu/osdep.h"

#include "cpu.h"
#include "exec/helper-head.h.inc"
#include "exec/translation-block.h"
#include "firmware/firmware.h"
#include "ringside/hooks.h"
#include "tcg/helper-info.h"
#include "tcg/tcg-op.h"

/*
 * Counters stop here. Polling loops would otherwise make every longer input
 * new, and the corpus would fill with those.
 */
enum { MOST_HITS = 8 };

/* TCG completes these at first use, and refers to them from code that stays. */
static RS_KEPT TCGHelperInfo out_of_fuel = {
    .func = rs_out_of_fuel,
    .name = "rs_out_of_fuel",
    .flags = TCG_CALL_NO_WG,
    .typemask = dh_typemask(void, 0) | dh_typemask(i32, 1)};
static RS_KEPT TCGHelperInfo reach_stop = {
    .func = rs_reach_stop,
    .name = "rs_reach_stop",
    .flags = TCG_CALL_NO_WG,
    .typemask = dh_typemask(void, 0) | dh_typemask(i32, 1)};

static void call(TCGHelperInfo* helper, uint32_t address) {
  tcg_gen_call1(helper->func, helper, NULL,
                tcgv_i32_temp(tcg_constant_i32((int32_t)address)));
}

/* Within a helper, moves the counter's index by a hash of the caller. */
static void add_caller(TCGv_ptr state, TCGv_i64 index, uint32_t address) {
  for (size_t i = 0; i < rs_setup->helper_count; i++) {
    const LibqemuHelper* helper = &rs_setup->helpers[i];
    if (address < helper->start || address >= helper->end) {
      continue;
    }
    size_t slot = offsetof(RsBlockState, callers) + i * sizeof(uint32_t);
    TCGv_i64 caller = tcg_temp_new_i64();
    if (address == helper->start) {
      tcg_gen_ld32u_i64(caller, tcg_env, offsetof(CPUARMState, regs[14]));
      tcg_gen_muli_i64(caller, caller, 0x9e3779b1);
      tcg_gen_shri_i64(caller, caller, 16);
      tcg_gen_andi_i64(caller, caller, rs_setup->map_size - 1);
      tcg_gen_st32_i64(caller, state, (tcg_target_long)slot);
    } else {
      tcg_gen_ld32u_i64(caller, state, (tcg_target_long)slot);
    }
    tcg_gen_xor_i64(index, index, caller);
    return;
  }
}

/*
 * As AFL does: the counter is this block's hash, xor half of the last one's.
 * Each part is halved by itself, so that the map folds into its first part.
 */
static void count_edge(TCGv_ptr state, uint32_t address) {
  uint32_t hash = (uint32_t)(address * 0x9e3779b97f4a7c15U >> 40) &
                  (rs_setup->map_size - 1);
  uint32_t half = hash >> 1 & ~(rs_setup->map_part / 2);
  TCGv_i64 index = tcg_temp_new_i64();
  TCGv_i64 counter = tcg_temp_new_i64();
  TCGv_i32 count = tcg_temp_new_i32();
  tcg_gen_ld32u_i64(index, state, offsetof(RsBlockState, previous_edge));
  tcg_gen_xori_i64(index, index, hash);
  add_caller(state, index, address);
  tcg_gen_ld_i64(counter, tcg_constant_ptr(&rs_meter->map), 0);
  tcg_gen_add_i64(counter, counter, index);
  tcg_gen_ld8u_i32(count, (TCGv_ptr)counter, 0);
  tcg_gen_addi_i32(count, count, 1);
  tcg_gen_umin_i32(count, count, tcg_constant_i32(MOST_HITS));
  tcg_gen_st8_i32(count, (TCGv_ptr)counter, 0);
  tcg_gen_st_i32(tcg_constant_i32((int32_t)half), state,
                 offsetof(RsBlockState, previous_edge));
  /* A jump to an even address faults there, but is the last block's doing. */
  if (cpu_env(first_cpu)->thumb) {
    tcg_gen_st_i32(tcg_constant_i32((int32_t)address), state,
                   offsetof(RsBlockState, last_block));
  }
}

void rs_begin_block(uint32_t address) {
  /* The rest of a block in which a debugger halted is counted already. */
  if (tcg_ctx->gen_tb->cflags & CF_NOIRQ) {
    return;
  }
  if (rs_ends_block(address)) {
    call(&reach_stop, address);
  }
  TCGv_ptr state = tcg_constant_ptr(&rs_block);
  count_edge(state, address);

  TCGv_i32 fuel = tcg_temp_new_i32();
  TCGLabel* go_on = gen_new_label();
  tcg_gen_ld_i32(fuel, state, offsetof(RsBlockState, fuel));
  tcg_gen_subi_i32(fuel, fuel, 1);
  tcg_gen_st_i32(fuel, state, offsetof(RsBlockState, fuel));
  tcg_gen_brcondi_i32(TCG_COND_GT, fuel, 0, go_on);
  call(&out_of_fuel, address);
  gen_set_label(go_on);
  rs_trace_block(address);
}

bool rs_ends_block(uint32_t address) {
  return rs_setup->stops_at(rs_setup->context, address);
}

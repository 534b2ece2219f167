/*
 * Finds the next block after a return, or a jump to another page. QEMU's own
 * cache holds one translation of an address, and is emptied by most restores
 * and by each change to the MPU. This one is keyed by all that matters instead.
 */
#include "qemu/osdep.h"

#include "accel/tcg/tb-context.h"
#include "accel/tcg/tb-hash.h"
#include "cpu.h"
#include "exec/translation-block.h"
#include "firmware/firmware.h"
#include "internals.h"
#include "tcg/tcg-op.h"

const void* helper_lookup_tb_ptr(CPUArchState* env);

DECLARE_HOOK(helper_lookup_tb_ptr);
DECLARE_HOOK(tcg_gen_exit_tb);

typedef struct Jump {
  uint64_t key;
  const void* code;
} Jump;

static RS_KEPT Jump jumps[1 << 15];

/*
 * A hash of what cpu_get_tb_cpu_state reads on a core with no vector unit, and
 * of how often translations have been dropped.
 */
static uint64_t key_of(CPUARMState* env, uint64_t setting) {
  uint64_t place = (uint64_t)env->hflags.flags << 32 | env->regs[15];
  uint64_t mode = (uint64_t)env->hflags.flags2 << 32 |
                  env->v7m.control[M_REG_S] << 16 | env->condexec_bits << 8 |
                  env->thumb;
  uint64_t floats =
      (uint64_t)env->v7m.fpccr[M_REG_S] << 32 | env->v7m.fpccr[M_REG_NS];
  uint64_t era = (uint64_t)env_cpu(env)->tcg_cflags << 32 |
                 (tb_ctx.tb_flush_count + tb_ctx.tb_phys_invalidate_count);
  return place + rs_mix(mode ^ setting) + rs_mix(rs_mix(floats) ^ era);
}

static __attribute__((noinline)) const void* look_up(CPUARMState* env,
                                                     Jump* jump, uint64_t key) {
  const void* code = REAL(helper_lookup_tb_ptr)(env);
  unsigned index = tb_jmp_cache_hash_func(env->regs[15]);
  const TranslationBlock* block = env_cpu(env)->tb_jmp_cache->array[index].tb;
  /* Code that is not in memory is translated for one use. */
  if (block && block->tc.ptr == code &&
      tb_page_addr0(block) != (tb_page_addr_t)-1 &&
      !cpu_isar_feature(aa32_mve, env_archcpu(env))) {
    *jump = (Jump){key, code};
  }
  return code;
}

const void* WRAP(helper_lookup_tb_ptr)(CPUArchState* env) {
  uint64_t setting = rs_setting(env);
  uint64_t key = key_of(env, setting);
  /* Not by the key: the jump that follows would have to wait for it. */
  uint32_t variant = (env->hflags.flags2 & R_TBFLAG_M32_HANDLER_MASK) * 0x2345 +
                     (env_cpu(env)->tcg_cflags >> 31) * 0x4321;
  Jump* jump =
      &jumps[(env->regs[15] / 2 + variant + setting) % ARRAY_SIZE(jumps)];
  return likely(jump->key == key) ? jump->code : look_up(env, jump, key);
}

/*
 * QEMU goes back to its main loop after each return within a handler, and each
 * change of the interrupt mask. That loop has work only if one of these is set.
 */
void WRAP(tcg_gen_exit_tb)(const TranslationBlock* from, unsigned index) {
  if (!from && !(tcg_ctx->gen_tb->cflags &
                 (RS_CF_WATCHED | CF_NOIRQ | CF_NO_GOTO_PTR))) {
    const intptr_t cpu = -(intptr_t)offsetof(ArchCPU, env);
    TCGv_i32 interrupt = tcg_temp_new_i32();
    TCGv_i32 exit = tcg_temp_new_i32();
    TCGLabel* leave = gen_new_label();
    tcg_gen_ld_i32(interrupt, tcg_env,
                   cpu + (intptr_t)offsetof(CPUState, interrupt_request));
    tcg_gen_ld8u_i32(exit, tcg_env,
                     cpu + (intptr_t)offsetof(CPUState, exit_request));
    tcg_gen_or_i32(exit, exit, interrupt);
    tcg_gen_brcondi_i32(TCG_COND_NE, exit, 0, leave);
    tcg_gen_lookup_and_goto_ptr();
    gen_set_label(leave);
  }
  REAL(tcg_gen_exit_tb)(from, index);
}

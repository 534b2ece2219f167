/*
 * Shows a debugger each instruction, and halts between two of them. So as to
 * take no temporary of TCG's (see trace.c), a call knows its instruction by its
 * own return address.
 */
#include "qemu/osdep.h"

#include "accel/tcg/tb-context.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "exec/helper-head.h.inc"
#include "exec/translation-block.h"
#include "exec/translator.h"
#include "firmware/firmware.h"
#include "internals.h"
#include "tcg/helper-info.h"
#include "tcg/insn-start-words.h"
#include "tcg/tcg-op.h"

DECLARE_HOOK(translator_loop);

typedef struct Site {
  uintptr_t host;
  uint32_t address;
} Site;

enum { SITES = 1 << 14 };

static RS_KEPT struct {
  Site* sites;
  unsigned flushes;  /* When `sites` was last cleared. */
  unsigned executed; /* Instructions of this translation. */
  const TranslatorOps* translator;
} debug;

static CPUARMState* environment(void) { return cpu_env(first_cpu); }

static void before_instruction(uintptr_t host) {
  Site* site = &debug.sites[host / 4 % SITES];
  if (site->host != host) {
    uint64_t words[TARGET_INSN_START_WORDS];
    cpu_unwind_state_data(first_cpu, host, words);
    *site = (Site){host, (uint32_t)words[0]};
  }
  if (rs_watcher->before(rs_watcher->context, site->address,
                         environment()->v7m.exception)) {
    unsigned left = tcg_tb_lookup(host)->icount - debug.executed;
    cpu_restore_state(first_cpu, host);
    first_cpu->cflags_next_tb =
        first_cpu->tcg_cflags | CF_NOIRQ | (left & CF_COUNT_MASK);
    first_cpu->exception_index = EXCP_INTERRUPT;
    rs_halted = true;
    cpu_loop_exit(first_cpu);
  }
  debug.executed++;
}

static void first_instruction(void) {
  debug.executed = 0;
  before_instruction(GETPC());
}

static void next_instruction(void) { before_instruction(GETPC()); }

/* With no flags, TCG has the registers in memory for the call. */
static RS_KEPT TCGHelperInfo instructions[] = {
    RS_HELPER(first_instruction, 0, void, void),
    RS_HELPER(next_instruction, 0, void, void)};

static void translate_watched(DisasContextBase* block, CPUState* cpu) {
  rs_emit(&instructions[block->num_insns > 1], NULL, NULL);
  debug.translator->translate_insn(block, cpu);
}

void WRAP(translator_loop)(CPUState* cpu, TranslationBlock* tb, int* max_insns,
                           vaddr pc, void* host_pc, const TranslatorOps* ops,
                           DisasContextBase* block) {
  TranslatorOps ours = *ops;
  if (tb->cflags & RS_CF_WATCHED) {
    debug.translator = ops;
    ours.translate_insn = translate_watched;
    if (debug.flushes != tb_ctx.tb_flush_count) {
      debug.flushes = tb_ctx.tb_flush_count;
      memset(debug.sites, 0, SITES * sizeof(Site));
    }
  }
  REAL(translator_loop)(cpu, tb, max_insns, pc, host_pc, &ours, block);
}

static void attach(const LibqemuWatcher* watcher) {
  rs_watcher = watcher;
  rs_heap_use_libc(true);
  debug.sites = g_new0(Site, SITES);
  rs_heap_use_libc(false);
  first_cpu->tcg_cflags |= RS_CF_WATCHED;
}

static uint32_t* register_at(unsigned number) {
  CPUARMState* env = environment();
  switch (number) {
    case LIBQEMU_MSP:
    case LIBQEMU_PSP:
      return v7m_using_psp(env) == (number == LIBQEMU_PSP) ? &env->regs[13]
                                                           : &env->v7m.other_sp;
    case LIBQEMU_PRIMASK:
      return &env->v7m.primask[env->v7m.secure];
    case LIBQEMU_BASEPRI:
      return &env->v7m.basepri[env->v7m.secure];
    case LIBQEMU_CONTROL:
      return &env->v7m.control[env->v7m.secure];
    default:
      return &env->regs[number];
  }
}

static uint32_t get_register(unsigned number) {
  return number == LIBQEMU_XPSR ? xpsr_read(environment())
                                : *register_at(number);
}

static void set_register(unsigned number, uint32_t value) {
  if (number == LIBQEMU_XPSR) {
    xpsr_write(environment(), value, ~XPSR_EXCP);
  } else {
    *register_at(number) = number == 15 ? value & ~1U : value;
  }
  if (number == 15) {
    /* The block is left, and one starts at the new address. */
    first_cpu->cflags_next_tb = -1;
  }
  arm_rebuild_hflags(environment());
}

const LibqemuDebugger rs_debugger = {
    .attach = attach,
    .get_register = get_register,
    .set_register = set_register,
    .poke = rs_poke,
    .read_system = rs_read_system,
    .write_system = rs_write_system,
    .resume = rs_resume,
};

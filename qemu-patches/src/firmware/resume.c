/* Puts the core into the state that a dump has. */
#include "qemu/osdep.h"

#include "cpu.h"
#include "exec/memory.h"
#include "firmware/firmware.h"
#include "hw/intc/armv7m_nvic.h"
#include "internals.h"
#include "ringside/hooks.h"

static const uint32_t set_enable = 0xe000e100;

static MemTxAttrs as_the_core(void) {
  return (MemTxAttrs){.secure = cpu_env(first_cpu)->v7m.secure};
}

uint32_t rs_read_system(uint32_t address) {
  uint32_t value = 0;
  address_space_read(arm_addressspace(first_cpu, as_the_core()), address,
                     as_the_core(), &value, sizeof value);
  return value;
}

void rs_write_system(uint32_t address, uint32_t value) {
  address_space_write(arm_addressspace(first_cpu, as_the_core()), address,
                      as_the_core(), &value, sizeof value);
}

static VecInfo* vector_of(CPUARMState* env, unsigned number) {
  bool banked = number == ARMV7M_EXCP_HARD || number == ARMV7M_EXCP_MEM ||
                number == ARMV7M_EXCP_USAGE || number == ARMV7M_EXCP_SVC ||
                number == ARMV7M_EXCP_PENDSV || number == ARMV7M_EXCP_SYSTICK;
  return banked && env->v7m.secure ? &env->nvic->sec_vectors[number]
                                   : &env->nvic->vectors[number];
}

bool rs_resume(const LibqemuResumption* state) {
  CPUARMState* env = cpu_env(first_cpu);
  for (unsigned number = 0; number < env->nvic->num_irq; number++) {
    vector_of(env, number)->active = vector_of(env, number)->pending = 0;
  }
  for (unsigned i = 0; i < LIBQEMU_MAX_NESTING && state->active[i]; i++) {
    if (state->active[i] <= ARMV7M_EXCP_RESET ||
        state->active[i] >= env->nvic->num_irq) {
      return false;
    }
    vector_of(env, state->active[i])->active = 1;
    rs_note_pending((int)state->active[i]);
  }
  memcpy(env->regs, state->r, sizeof state->r);
  env->v7m.other_sp = state->other_sp;
  env->v7m.exception = (int)state->active[0];
  xpsr_write(env, state->xpsr, ~XPSR_EXCP);
  env->v7m.control[M_REG_S] &= ~R_V7M_CONTROL_FPCA_MASK;
  env->v7m.fpccr[M_REG_S] &= ~R_V7M_FPCCR_LSPACT_MASK;
  env->v7m.control[env->v7m.secure] = state->control;
  env->v7m.primask[env->v7m.secure] = state->primask & 1;
  env->v7m.basepri[env->v7m.secure] = state->basepri & UINT8_MAX;
  env->v7m.faultmask[env->v7m.secure] = 0;
  first_cpu->halted = 0;
  /* This enables nothing, but has the NVIC work out its priorities again. */
  rs_write_system(set_enable, 0);
  arm_rebuild_hflags(env);
  return true;
}

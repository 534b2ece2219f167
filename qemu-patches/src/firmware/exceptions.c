/* Faults, lockup, and the interrupts that the host raises. */
#include "qemu/osdep.h"

#include "cpu.h"
#include "exec/cpu-common.h"
#include "firmware/firmware.h"
#include "hw/intc/armv7m_nvic.h"
#include "internals.h"
#include "qemu/cutils.h"
#include "ringside/hooks.h"

DECLARE_HOOK(arm_v7m_cpu_do_interrupt);
DECLARE_HOOK(cpu_abort);

bool rs_in_exception;
uint16_t rs_next_pended[RS_VECTORS];

static LibqemuRegisters before_exception;
static bool faulted;

/* The edge that each exception cut, so that where it came is not coverage. */
static uint32_t cut_edges[16];
static unsigned depth;

/* The same for each task, which is known by its stack pointer. */
static struct {
  uint32_t sp;
  uint32_t edge;
} tasks[61];
static bool tasks_separate;
static bool pause_wanted;

void rs_separate_tasks(bool separate) { tasks_separate = separate; }
void rs_pause_after_handlers(void) { pause_wanted = true; }

static void leave_task(uint32_t sp) {
  tasks[sp / 4 % ARRAY_SIZE(tasks)].sp = sp;
  tasks[sp / 4 % ARRAY_SIZE(tasks)].edge = rs_block.previous_edge;
}

static uint32_t edge_of_task(uint32_t sp) {
  size_t slot = sp / 4 % ARRAY_SIZE(tasks);
  return tasks[slot].sp == sp ? tasks[slot].edge : 0;
}

static CPUARMState* environment(void) { return cpu_env(first_cpu); }

uint32_t rs_main_sp(void) {
  CPUARMState* env = environment();
  return v7m_using_psp(env) ? env->v7m.other_sp : env->regs[13];
}

static void read_core(LibqemuRegisters* registers) {
  CPUARMState* env = environment();
  memcpy(registers->r, env->regs, sizeof registers->r);
  registers->xpsr = xpsr_read(env);
  registers->main_sp = rs_main_sp();
  registers->process_sp =
      v7m_using_psp(env) ? env->regs[13] : env->v7m.other_sp;
}

void rs_registers(LibqemuRegisters* registers) {
  CPUARMState* env = environment();
  *registers = before_exception;
  if (!faulted) {
    read_core(registers);
  }
  registers->cfsr = env->v7m.cfsr[M_REG_NS] | env->v7m.cfsr[M_REG_S];
  registers->hfsr = env->v7m.hfsr;
  registers->fault_address = env->exception.vaddress;
  registers->fault_exception = env->v7m.exception;
  registers->vector_table = env->v7m.vecbase[env->v7m.secure];
}

/*
 * An SVC with interrupts masked becomes a HardFault. NuttX makes all its calls
 * that way, so it is a fault only if the handler is a branch to itself.
 */
static bool serves_escalated_call(void) {
  enum { BRANCH_TO_ITSELF = 0xe7fe };
  uint16_t first = 0;
  return environment()->v7m.exception == ARMV7M_EXCP_HARD &&
         !(environment()->v7m.cfsr[M_REG_NS] |
           environment()->v7m.cfsr[M_REG_S]) &&
         rs_peek(environment()->regs[15], &first, sizeof first) &&
         first != BRANCH_TO_ITSELF;
}

/*
 * Real cores forgive a missing barrier between turning the FPU on and using it.
 * QEMU decides when it translates a block, so the instruction needs a new one.
 */
static bool has_just_got_fpu(void) {
  CPUARMState* state = environment();
  return state->regs[15] != rs_progress().last_block &&
         v7m_cpacr_pass(state, state->v7m.secure, arm_current_el(state) != 0);
}

void WRAP(arm_v7m_cpu_do_interrupt)(CPUState* cpu) {
  if (cpu->exception_index == EXCP_NOCP && has_just_got_fpu()) {
    return;
  }
  bool calling = cpu->exception_index == EXCP_SWI;
  bool returning = cpu->exception_index == EXCP_EXCEPTION_EXIT;
  int left = returning ? environment()->v7m.exception : 0;
  read_core(&before_exception);
  rs_in_exception = true;
  REAL(arm_v7m_cpu_do_interrupt)(cpu);
  rs_in_exception = false;
  rs_count_exception();

  int now_in = environment()->v7m.exception;
  rs_note_exception(left, now_in);
  bool in_fault =
      (now_in >= ARMV7M_EXCP_HARD && now_in <= ARMV7M_EXCP_SECURE) ||
      now_in == ARMV7M_EXCP_DEBUG;
  if (in_fault && !(calling && serves_escalated_call())) {
    faulted = true;
    rs_end_run(LIBQEMU_FAULT);
  } else if (!returning) {
    leave_task(before_exception.r[13]);
    cut_edges[depth++ % ARRAY_SIZE(cut_edges)] = rs_block.previous_edge;
    rs_block.previous_edge = 0;
  } else if (now_in == 0) {
    rs_block.previous_edge =
        tasks_separate ? edge_of_task(environment()->regs[13]) : cut_edges[0];
    depth = 0;
    if (pause_wanted) {
      pause_wanted = false;
      rs_pause();
    }
  } else {
    rs_block.previous_edge = 0;
  }
}

/* How QEMU reports a lockup. */
G_NORETURN void WRAP(cpu_abort)(CPUState* cpu, const char* format, ...) {
  if (!strstart(format, "Lockup", NULL)) {
    rs_stop(LIBQEMU_STOP_ABORT, "%s", format);
  }
  faulted = true;
  rs_end_run(LIBQEMU_LOCKUP);
  cpu->exception_index = EXCP_INTERRUPT;
  cpu_loop_exit(cpu);
}

size_t rs_ready_interrupts(uint16_t numbers[LIBQEMU_MAX_EXCEPTIONS]) {
  CPUARMState* env = environment();
  const NVICState* nvic = env->nvic;
  uint32_t base = env->v7m.basepri[env->v7m.secure];
  int ceiling =
      base ? MIN(nvic->exception_prio, (int)base) : nvic->exception_prio;
  size_t count = 0;
  for (unsigned number = NVIC_INTERNAL_VECTORS; number < nvic->num_irq;
       number++) {
    /* Most are not enabled, and several are passed over at once. */
    const VecInfo* vector = &nvic->vectors[number];
    if (number % 8 == 0 &&
        !(vector[0].enabled | vector[1].enabled | vector[2].enabled |
          vector[3].enabled | vector[4].enabled | vector[5].enabled |
          vector[6].enabled | vector[7].enabled)) {
      number += 7;
    } else if (vector->enabled && vector->prio < ceiling) {
      numbers[count++] = number;
    }
  }
  return count;
}

bool rs_interrupts_masked(void) {
  CPUARMState* env = environment();
  return env->v7m.primask[env->v7m.secure] ||
         env->v7m.faultmask[env->v7m.secure];
}

void rs_raise(unsigned exception) {
  CPUARMState* env = environment();
  bool banked =
      exception == ARMV7M_EXCP_SYSTICK || exception == ARMV7M_EXCP_PENDSV;
  if (banked || exception == ARMV7M_EXCP_NMI ||
      (exception >= NVIC_INTERNAL_VECTORS && exception < env->nvic->num_irq)) {
    armv7m_nvic_set_pending(env->nvic, (int)exception,
                            banked && env->v7m.secure);
  }
}

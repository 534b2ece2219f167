/* Starts the CPU on the caller's thread, and holds the table of its door. */
#include "qemu/osdep.h"

#include "accel/tcg/tcg-accel-ops-rr.h"
#include "cpu.h"
#include "exec/translation-block.h"
#include "firmware/firmware.h"
#include "internals.h"
#include "qemu/main-loop.h"
#include "system/cpus.h"
#include "tcg/insn-start-words.h"

DECLARE_HOOK(rr_start_vcpu_thread);
DECLARE_HOOK(rr_kick_vcpu_thread);
DECLARE_HOOK(bql_lock_impl);
DECLARE_HOOK(bql_unlock);

/* With one thread, QEMU's big lock is taken once and then kept. */
void WRAP(bql_lock_impl)(const char* file, int line) {
  static bool taken;
  if (!taken) {
    taken = true;
    REAL(bql_lock_impl)(file, line);
  }
}

void WRAP(bql_unlock)(void) {}

void WRAP(rr_start_vcpu_thread)(CPUState* cpu) {
  qemu_thread_get_self(cpu->thread);
  /* Code that knows its own address is faster, and can count itself. */
  cpu->tcg_cflags = cpu->cluster_index << CF_CLUSTER_SHIFT;
  cpu->neg.can_do_io = true;
  cpu_thread_signal_created(cpu);
}

void WRAP(rr_kick_vcpu_thread)(CPUState* cpu G_GNUC_UNUSED) {}

void rs_machine_started(void) {
  if (!first_cpu || CPU_NEXT(first_cpu) ||
      !arm_feature(cpu_env(first_cpu), ARM_FEATURE_M)) {
    rs_stop(LIBQEMU_STOP_UNSUPPORTED,
            "the board must have one CPU, a Cortex-M");
  }
  rs_keep_jump_cache();
  /* As on a vCPU's own thread, where QEMU does at once what it is asked to. */
  current_cpu = first_cpu;
}

static void configure(const LibqemuSetup* setup) { rs_setup = setup; }

static LibqemuLive live(void) {
  CPUARMState* env = cpu_env(first_cpu);
  return (LibqemuLive){env->regs, &env->v7m.exception, &env->ZF,
                       rs_block.callers};
}

static uint64_t hash_floats(void) {
  enum { DOUBLE_REGISTERS = 16 };
  uint64_t hash = 0;
  for (unsigned i = 0; i < DOUBLE_REGISTERS; i++) {
    hash = (hash ^ *aa32_vfp_dreg(cpu_env(first_cpu), i)) * 0x9e3779b97f4a7c15U;
    hash ^= hash >> 29;
  }
  return hash;
}

static void start(uint32_t vector_table, uint32_t entry, uint32_t sp) {
  CPUARMState* env = cpu_env(first_cpu);
  env->v7m.vecbase[env->v7m.secure] = vector_table;
  env->regs[13] = sp & ~3U;
  env->regs[15] = entry;
  env->thumb = true;
  arm_rebuild_hflags(env);
}

static uint32_t reading_instruction(void) {
  /* Unwinding is slow. The block tells apart code that reuses a host address.
   */
  static RS_KEPT struct {
    uintptr_t host;
    uint32_t block;
    uint32_t address;
  } known[4096];
  uintptr_t host = first_cpu->mem_io_pc;
  __auto_type entry = &known[rs_mix(host) % ARRAY_SIZE(known)];
  if (entry->host != host || entry->block != rs_block.last_block) {
    uint64_t words[TARGET_INSN_START_WORDS];
    entry->host = host;
    entry->block = rs_block.last_block;
    entry->address = cpu_unwind_state_data(first_cpu, host, words)
                         ? (uint32_t)words[0]
                         : rs_block.last_block;
  }
  return entry->address;
}

static void return_to_caller(const uint32_t* r0) {
  CPUARMState* env = cpu_env(first_cpu);
  if (r0) {
    env->regs[0] = *r0;
  }
  env->regs[15] = env->regs[14] & ~1U;
  env->thumb = env->regs[14] & 1;
  env->condexec_bits = 0;
  first_cpu->halted = 0;
  if (arm_v7m_is_handler_mode(env) && env->regs[14] >= EXC_RETURN_MIN_MAGIC) {
    first_cpu->exception_index = EXCP_EXCEPTION_EXIT;
  }
}

extern const LibqemuDebugger rs_debugger;

const LibqemuFirmware rs_firmware = {
    .configure = configure,
    .load = rs_load,
    .peek = rs_peek,
    .store = rs_store,
    .start = start,
    .run = rs_run,
    .pause = rs_pause,
    .pause_after_handlers = rs_pause_after_handlers,
    .reading_instruction = reading_instruction,
    .pass_stop = rs_pass_stop,
    .return_to_caller = return_to_caller,
    .next_timer = rs_next_timer,
    .skip = rs_skip,
    .ready_interrupts = rs_ready_interrupts,
    .interrupts_masked = rs_interrupts_masked,
    .systick_interrupts = rs_systick_interrupts,
    .raise = rs_raise,
    .separate_tasks = rs_separate_tasks,
    .space_ticks = rs_space_ticks,
    .serial_send = rs_serial_send,
    .registers = rs_registers,
    .progress = rs_progress,
    .trace = rs_trace,
    .live = live,
    .hash_floats = hash_floats,
    .debugger = &rs_debugger,
    .before_checkpoint = rs_before_checkpoint,
    .after_restore = rs_after_restore,
    .retranslate = rs_retranslate,
};

/* The CPU's loop on the caller's thread, with time counted in blocks. */
#include "qemu/osdep.h"

#include "cpu.h"
#include "exec/cpu-common.h"
#include "exec/memory.h"
#include "firmware/firmware.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"
#include "system/cpu-timers.h"
#include "system/runstate.h"

DECLARE_HOOK(memory_region_dispatch_read);
DECLARE_HOOK(memory_region_dispatch_write);
DECLARE_HOOK(cpus_get_virtual_clock);
DECLARE_HOOK(qemu_timer_notify_cb);
DECLARE_HOOK(qemu_system_reset_request);
DECLARE_HOOK(qemu_system_shutdown_request);

/*
 * Now and then a probe watches a few blocks for a repeat of the registers. The
 * gaps double, so an idle loop is caught soon and busy code pays next to
 * nothing.
 */
enum { PROBE_BLOCKS = 24, FIRST_GAP = 48, LONGEST_GAP = 1536 };
/* A delay loop's counter may be on the stack. */
enum { STACK_BYTES_WATCHED = 32 };

const LibqemuSetup* rs_setup;
RsBlockState rs_block;
bool rs_halted;

static struct {
  LibqemuProgress progress; /* As of the last refuelling. */
  int32_t granted;
  uint64_t end; /* In blocks. */
  uint64_t slice_end;
  bool paused;
  LibqemuEvent event;
  bool passing_stop;
  uint32_t stop_address;

  int32_t gap;
  unsigned probed; /* Blocks into a probe; 0 between probes. */
  uint32_t probe_address;
  uint64_t probe_state;
} run;

LibqemuProgress rs_progress(void) {
  LibqemuProgress progress = run.progress;
  progress.blocks += run.granted - rs_block.fuel;
  progress.time += run.granted - rs_block.fuel;
  progress.last_block = rs_block.last_block;
  return progress;
}

static void refuel(int64_t blocks) {
  run.progress = rs_progress();
  int64_t left = (int64_t)(run.slice_end - run.progress.blocks);
  rs_block.fuel = run.granted = (int32_t)MIN(blocks, left);
}

static void end_slice(void) {
  if (current_cpu) {
    cpu_exit(current_cpu);
  }
}

void rs_pause(void) {
  run.paused = true;
  end_slice();
}

void rs_end_run(LibqemuEvent event) {
  run.event = MAX(run.event, event);
  end_slice();
}

void rs_count_device_read(void) { run.progress.device_reads++; }

void rs_count_exception(void) {
  run.progress.exceptions++;
  run.probed = 0;
}

static uint64_t hash_state(uint32_t address) {
  CPUARMState* env = cpu_env(first_cpu);
  uint32_t words[15 + STACK_BYTES_WATCHED / 4] = {0};
  memcpy(words, env->regs, 15 * sizeof words[0]);
  rs_peek(env->regs[13], words + 15, STACK_BYTES_WATCHED);
  uint64_t hash = address;
  for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
    hash = (hash ^ words[i]) * 0x100000001b3U;
  }
  return hash;
}

/* Returns the blocks until it wants to be called again. */
static int32_t probe(uint32_t address) {
  if (run.probed++ == 0) {
    run.probe_address = address;
    run.probe_state = hash_state(address);
    return 1;
  }
  if (address == run.probe_address && hash_state(address) == run.probe_state) {
    run.progress.idle_state = run.probe_state;
    rs_end_run(LIBQEMU_IDLE);
  } else if (address != run.probe_address && run.probed < PROBE_BLOCKS) {
    return 1;
  }
  run.probed = 0;
  run.gap = MIN(run.gap * 2, LONGEST_GAP);
  return run.gap;
}

void rs_out_of_fuel(uint32_t address) {
  if (rs_main_sp() < rs_setup->stack_limit) {
    rs_end_run(LIBQEMU_STACK_OVERFLOW);
  }
  if (rs_progress().blocks >= run.slice_end) {
    end_slice();
  } else {
    refuel(probe(address));
  }
}

void rs_reach_stop(uint32_t address) {
  if (run.passing_stop && address == run.stop_address) {
    run.passing_stop = false;
    return;
  }
  run.passing_stop = false;
  run.stop_address = address;
  cpu_env(first_cpu)->regs[15] = address;
  rs_end_run(LIBQEMU_AT_STOP);
  cpu_loop_exit(first_cpu);
}

void rs_pass_stop(void) { run.passing_stop = true; }

int64_t rs_next_timer(void) {
  int64_t wait =
      qemu_clock_deadline_ns_all(QEMU_CLOCK_VIRTUAL, QEMU_TIMER_ATTR_ALL);
  return wait < 0 ? -1 : DIV_ROUND_UP(wait, rs_setup->nanoseconds_a_block);
}

void rs_skip(uint64_t blocks) {
  run.progress.time += blocks;
  run.gap = FIRST_GAP;
  rs_allow_tick();
  qemu_clock_run_timers(QEMU_CLOCK_VIRTUAL);
}

static void begin_slice(void) {
  int64_t timer = rs_next_timer();
  run.slice_end =
      timer < 0 ? run.end : MIN(run.end, run.progress.blocks + MAX(timer, 1));
  run.probed = 0;
  run.gap = MAX(run.gap, FIRST_GAP);
  refuel(run.gap);
  qatomic_set(&first_cpu->exit_request, 0);
}

LibqemuEvent rs_run(uint64_t blocks) {
  if (!rs_halted) {
    run.end = run.progress.blocks + blocks;
    run.paused = false;
    run.event = LIBQEMU_RAN;
  }
  while (rs_halted || (run.event == LIBQEMU_RAN && !run.paused &&
                       run.progress.blocks < run.end)) {
    if (!rs_halted) {
      begin_slice();
    }
    rs_halted = false;
    rs_meter->budget--; /* For the host's watchdog. */
    int reason = cpu_exec(first_cpu);
    if (rs_halted) {
      return LIBQEMU_HALTED;
    }
    refuel(0);
    if (reason == EXCP_HLT || reason == EXCP_HALTED) {
      rs_end_run(LIBQEMU_ASLEEP);
    }
    qemu_clock_run_timers(QEMU_CLOCK_VIRTUAL);
    rs_run_rcu_callbacks();
  }
  return run.event;
}

int64_t WRAP(cpus_get_virtual_clock)(void) {
  return rs_setup ? (int64_t)rs_progress().time * rs_setup->nanoseconds_a_block
                  : 0;
}

/* A timer was set to fall due before the others, perhaps within this slice. */
void WRAP(qemu_timer_notify_cb)(void* opaque G_GNUC_UNUSED,
                                QEMUClockType type G_GNUC_UNUSED) {
  end_slice();
}

void WRAP(qemu_system_reset_request)(ShutdownCause cause G_GNUC_UNUSED) {
  rs_end_run(LIBQEMU_RESET_REQUESTED);
}

void WRAP(qemu_system_shutdown_request)(ShutdownCause cause G_GNUC_UNUSED) {
  rs_end_run(LIBQEMU_RESET_REQUESTED);
}

MemTxResult WRAP(memory_region_dispatch_read)(MemoryRegion* region,
                                              hwaddr offset, uint64_t* value,
                                              MemOp op, MemTxAttrs attributes) {
  rs_count_device_read();
  if (rs_read_peripheral(region, offset, value, op)) {
    return MEMTX_OK;
  }
  return REAL(memory_region_dispatch_read)(region, offset, value, op,
                                           attributes);
}

MemTxResult WRAP(memory_region_dispatch_write)(MemoryRegion* region,
                                               hwaddr offset, uint64_t value,
                                               MemOp op,
                                               MemTxAttrs attributes) {
  if (rs_write_peripheral(region, offset, value, op)) {
    return MEMTX_OK;
  }
  return REAL(memory_region_dispatch_write)(region, offset, value, op,
                                            attributes);
}

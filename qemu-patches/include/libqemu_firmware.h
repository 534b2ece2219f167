/* The part of libqemu's door that runs Cortex-M code. In the ARM library. */
#ifndef LIBQEMU_FIRMWARE_H
#define LIBQEMU_FIRMWARE_H

#include "libqemu.h"
#include "libqemu_debug.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LIBQEMU_GENERIC_MACHINE "ringside-cortex-m"
#define LIBQEMU_SERIAL_BACKEND "ringside"

typedef enum LibqemuRegionKind {
  LIBQEMU_FLASH,          /* Erased. Stores go to `flash_write`. */
  LIBQEMU_WRITABLE_FLASH, /* Erased, and otherwise like RAM. */
  LIBQEMU_RAM,
  LIBQEMU_READ_ONLY_RAM,
  LIBQEMU_PERIPHERAL,
  LIBQEMU_ALIAS,
} LibqemuRegionKind;

typedef struct LibqemuRegion {
  LibqemuRegionKind kind;
  uint32_t start;
  uint64_t size;
  uint32_t alias_of;
} LibqemuRegion;

/* A function whose edges are counted apart for each place that calls it. */
typedef struct LibqemuHelper {
  uint32_t start;
  uint32_t end;
} LibqemuHelper;

enum { LIBQEMU_MAX_HELPERS = 48 };

/* What the host decides. It must outlive the library. */
typedef struct LibqemuSetup {
  void* context;

  /* For the generic machine. */
  const char* core; /* QEMU's name, "cortex-m0plus" or "cortex-m23". */
  const LibqemuRegion* regions;
  size_t region_count;
  bool mute_systick;
  uint32_t (*read)(void* context, uint32_t address, unsigned size);
  void (*write)(void* context, uint32_t address, unsigned size, uint32_t value);
  /* Whether the store takes effect. */
  bool (*flash_write)(void* context, uint32_t address, unsigned size,
                      uint32_t value);
  /* Whether an address outside every region goes to `read` and `write`. */
  bool (*is_added)(void* context, uint32_t address);

  /* For a board. */
  void (*serial_write)(void* context, const uint8_t* data, size_t size);

  /* Powers of two. The sum of the map's parts is what a map of one holds. */
  uint32_t map_size;
  uint32_t map_part;
  const LibqemuHelper* helpers;
  size_t helper_count;
  uint32_t nanoseconds_a_block;
  uint32_t stack_limit; /* Of the main stack; 0 for none. */
  /* Whether to stop before `address`. See also `retranslate`. */
  bool (*stops_at)(void* context, uint32_t address);
  void (*translated)(void* context, uint32_t address, uint32_t size);
  /* Whether the last restore may have changed this byte of the host's. */
  bool (*was_restored)(void* context, const void* byte);

  /* For the generic machine. With 0, the core has QEMU's number of each. */
  uint32_t priority_bits;
  uint32_t mpu_regions;
  bool no_bit_band;
  /* Sees stores to the NVIC, the MPU and the CPU's other registers. */
  void (*system_write)(void* context, uint32_t address, uint32_t value);
} LibqemuSetup;

/* Sees what the code does. It must outlive its use. */
typedef struct LibqemuTracer {
  void* context;
  /* Before the block's first instruction. It may change the registers. */
  void (*block)(void* context, uint32_t address);
  /* The operands of a subtraction that sets the flags. */
  void (*compared)(void* context, uint32_t a, uint32_t b);
  void (*loaded)(void* context, uint32_t address, unsigned size,
                 uint32_t value);
  void (*storing)(void* context, uint32_t address, unsigned size,
                  uint32_t value);
} LibqemuTracer;

/* The CPU's own variables, for a tracer. Of `r`, the last is not current. */
typedef struct LibqemuLive {
  uint32_t* r;
  const int* exception;
  /* What the last instruction that set the zero flag had computed. */
  const uint32_t* flags_result;
  /* For each helper, a hash of where it was last called from. */
  const uint32_t* callers;
} LibqemuLive;

typedef enum LibqemuEvent {
  LIBQEMU_RAN,    /* It ran all its blocks, or a callback asked it to pause. */
  LIBQEMU_ASLEEP, /* In WFI. */
  LIBQEMU_IDLE,   /* In a short loop that changes no register. */
  LIBQEMU_AT_STOP,
  LIBQEMU_RESET_REQUESTED,
  /* After these, only a restore may follow. */
  LIBQEMU_FAULT,
  LIBQEMU_LOCKUP,
  LIBQEMU_STACK_OVERFLOW,
  /* By a debugger. The next `run` finishes this one, whatever its `blocks`. */
  LIBQEMU_HALTED,
} LibqemuEvent;

/* After a fault or a lockup, the core registers are those just before it. */
typedef struct LibqemuRegisters {
  uint32_t r[16];
  uint32_t xpsr;
  uint32_t main_sp;
  uint32_t process_sp;
  uint32_t cfsr;
  uint32_t hfsr;
  uint32_t fault_address;
  uint32_t fault_exception;
  uint32_t vector_table;
} LibqemuRegisters;

/* Restored with the machine. */
typedef struct LibqemuProgress {
  uint64_t blocks;
  /* Blocks, and those that were skipped. */
  uint64_t time;
  uint64_t device_reads;
  uint64_t exceptions;
  uint32_t last_block;
  /* A hash of the registers in the idle loop. */
  uint64_t idle_state;
} LibqemuProgress;

enum { LIBQEMU_MAX_EXCEPTIONS = 512 };

typedef struct LibqemuFirmware {
  /* Before `boot`. */
  void (*configure)(const LibqemuSetup* setup);
  /* Stops at the first byte that is neither flash nor RAM. Returns how many
     it has loaded. */
  size_t (*load)(uint32_t address, const void* data, size_t size);
  /* False unless all of the bytes are flash or RAM. */
  bool (*peek)(uint32_t address, void* data, size_t size);
  /* To RAM, while the machine runs, as DMA does. */
  void (*store)(uint32_t address, const void* data, size_t size);
  void (*start)(uint32_t vector_table, uint32_t entry, uint32_t sp);

  /* Runs at most this many blocks, and the timers that fall due. */
  LibqemuEvent (*run)(uint64_t blocks);
  /* From a callback: `run` returns at the end of this block. */
  void (*pause)(void);
  /* `run` returns once the handlers have, the next time that they do. */
  void (*pause_after_handlers)(void);
  /* From `read`: the address of the instruction. */
  uint32_t (*reading_instruction)(void);
  /* At a stop: go on from it, or return to the caller, with r0 if it is set.
     The second also works between runs, and wakes the core. */
  void (*pass_stop)(void);
  void (*return_to_caller)(const uint32_t* r0);

  /* In blocks; -1 if no timer is running. */
  int64_t (*next_timer)(void);
  void (*skip)(uint64_t blocks);
  /* The exception numbers of enabled interrupts that could preempt what is
     running, were it not for PRIMASK. */
  size_t (*ready_interrupts)(uint16_t numbers[LIBQEMU_MAX_EXCEPTIONS]);
  bool (*interrupts_masked)(void);
  bool (*systick_interrupts)(void);
  void (*raise)(unsigned exception);
  /* Each task goes on from its own last edge, so a switch is no coverage. */
  void (*separate_tasks)(bool separate);
  /* On the generic machine, SysTick's timer then loses its ticks while their
     handler runs, and for so many `times` as long after it, or up to a `skip`.
     With 0 it loses none. */
  void (*space_ticks)(uint32_t times);
  /* False if the serial port has no room for the byte. */
  bool (*serial_send)(uint8_t byte);

  void (*registers)(LibqemuRegisters* registers);
  LibqemuProgress (*progress)(void);

  /* Between runs. Null for none. A restore leaves it as it is. */
  void (*trace)(const LibqemuTracer* tracer);
  LibqemuLive (*live)(void);
  /* Of the floating-point registers. */
  uint64_t (*hash_floats)(void);
  const LibqemuDebugger* debugger;

  /* Translated code is no part of a checkpoint. These keep the two in step. */
  void (*before_checkpoint)(void);
  void (*after_restore)(bool same_checkpoint);
  /* Between runs: the answer of `stops_at` for this address has changed. */
  void (*retranslate)(uint32_t address);
} LibqemuFirmware;

#ifdef __cplusplus
}
#endif

#endif

#ifndef RINGSIDE_FIRMWARE_H
#define RINGSIDE_FIRMWARE_H

#include "exec/hwaddr.h"
#include "exec/memop.h"
#include "libqemu_firmware.h"
#include "runtime/runtime.h"

/* What generated code reads and writes at the start of each block. */
typedef struct RsBlockState {
  int32_t fuel; /* Blocks until rs_out_of_fuel is called. */
  uint32_t previous_edge;
  uint32_t last_block;
  uint32_t callers[LIBQEMU_MAX_HELPERS];
} RsBlockState;

/* run.c */
extern const LibqemuSetup* rs_setup;
extern RsBlockState rs_block;
extern bool rs_halted;
void rs_out_of_fuel(uint32_t address);
void rs_reach_stop(uint32_t address);
/* Ends `run` with this event, at the end of the block. */
void rs_end_run(LibqemuEvent event);
LibqemuEvent rs_run(uint64_t blocks);
void rs_pause(void);
void rs_pass_stop(void);
int64_t rs_next_timer(void);
void rs_skip(uint64_t blocks);
LibqemuProgress rs_progress(void);
void rs_count_exception(void);
void rs_count_device_read(void);

/* exceptions.c */
extern bool rs_in_exception; /* Being entered or left. */
void rs_registers(LibqemuRegisters* registers);
size_t rs_ready_interrupts(uint16_t numbers[LIBQEMU_MAX_EXCEPTIONS]);
bool rs_interrupts_masked(void);
void rs_raise(unsigned exception);
void rs_pause_after_handlers(void);
void rs_separate_tasks(bool separate);
uint32_t rs_main_sp(void);

/* trace.c. QEMU has no use here for these flags of a translation. */
#define RS_CF_WATCHED CF_MEMI_ONLY
#define RS_CF_TRACED (1U << 31)
#define RS_HELPER(function, call_flags, first, second) \
  {.func = (function),                                 \
   .name = #function,                                  \
   .flags = (call_flags),                              \
   .typemask = dh_typemask(first, 1) | dh_typemask(second, 2)}
struct TCGHelperInfo;
struct TCGTemp;
extern const LibqemuWatcher* rs_watcher;
/* Generates a call, if the translation is traced or watched. */
void rs_emit(struct TCGHelperInfo* helper, struct TCGTemp* first,
             struct TCGTemp* second);
void rs_trace_block(uint32_t address);
void rs_tell_watcher(uint32_t address, unsigned size, uint32_t value);
void rs_trace(const LibqemuTracer* wanted);
void rs_apply_tracing(void);

/* translations.c */
void rs_keep_jump_cache(void);
void rs_retranslate(uint32_t address);
void rs_before_checkpoint(void);
void rs_after_restore(bool same_checkpoint);

/* permissions.c */
static inline uint64_t rs_mix(uint64_t value) {
  value *= 0xd6e8feb86659fd93U;
  return value ^ value >> 32;
}
extern uint64_t rs_known_setting; /* 0 once it may have changed. */
uint64_t rs_find_setting(CPUArchState* env);
/* A hash of all that decides which addresses may be used, and what is there. */
static inline uint64_t rs_setting(CPUArchState* env) {
  return likely(rs_known_setting) ? rs_known_setting : rs_find_setting(env);
}
/* False if it may not, or if only QEMU can tell. `mmu` is an ARMMMUIdx. */
bool rs_may_access(CPUArchState* env, uint32_t address, bool writes, int mmu);

/* frames.c: null if these bytes cannot be found quickly. */
uint8_t* rs_find_memory(hwaddr address, size_t size);
/* For an access of the generic machine's code. Null if it goes QEMU's way. */
uint8_t* rs_bypass_tlb(uint32_t address, bool writes);

/* memory.c. Flash starts and ends on multiples of this. */
enum { RS_REGION_GRAIN = 1024 };
size_t rs_load(uint32_t address, const void* data, size_t size);
bool rs_peek(uint32_t address, void* data, size_t size);
bool rs_poke(uint32_t address, const void* data, size_t size);
void rs_store(uint32_t address, const void* data, size_t size);

/* machine.c: short cuts past QEMU's checks. False for any other region. */
bool rs_read_peripheral(const MemoryRegion* region, uint64_t offset,
                        uint64_t* value, MemOp op);
bool rs_write_peripheral(const MemoryRegion* region, uint64_t offset,
                         uint64_t value, MemOp op);
extern bool rs_generic;
bool rs_is_peripheral(const MemoryRegion* region);
/* What serves the region, if it is the NVIC's or SysTick's. Otherwise null. */
MemoryRegion* rs_core_registers(MemoryRegion* region);
void rs_note_system_write(const MemoryRegion* region, uint64_t offset,
                          uint32_t value);

/* ticks.c */
struct SysTickState;
void rs_intercept_ticks(struct SysTickState* timer);
void rs_space_ticks(uint32_t times);
void rs_note_exception(int left, int now_in);
void rs_allow_tick(void);
bool rs_systick_interrupts(void);

/* resume.c */
uint32_t rs_read_system(uint32_t address);
void rs_write_system(uint32_t address, uint32_t value);
bool rs_resume(const LibqemuResumption* state);

/* serial.c */
bool rs_serial_send(uint8_t byte);

#endif

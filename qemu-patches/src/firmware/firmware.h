#ifndef RINGSIDE_FIRMWARE_H
#define RINGSIDE_FIRMWARE_H

#include "exec/memop.h"
#include "libqemu_firmware.h"
#include "runtime/runtime.h"

/* What generated code reads and writes at the start of each block. */
typedef struct RsBlockState {
  int32_t fuel; /* Blocks until rs_out_of_fuel is called. */
  uint32_t previous_edge;
  uint32_t last_block;
} RsBlockState;

/* run.c */
extern const LibqemuSetup* rs_setup;
extern RsBlockState rs_block;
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

/* exceptions.c */
void rs_registers(LibqemuRegisters* registers);
size_t rs_ready_interrupts(uint16_t numbers[LIBQEMU_MAX_EXCEPTIONS]);
bool rs_interrupts_masked(void);
void rs_raise(unsigned exception);
uint32_t rs_main_sp(void);

/* translations.c */
void rs_keep_jump_cache(void);
void rs_before_checkpoint(void);
void rs_retranslate(uint32_t address);
void rs_after_restore(bool same_checkpoint);

/* cpu.c */
bool rs_peek(uint32_t address, void* data, size_t size);

/* machine.c: a short cut past QEMU's checks. False for any other region. */
bool rs_read_peripheral(const MemoryRegion* region, uint64_t offset,
                        uint64_t* value, MemOp op);

/* serial.c */
bool rs_serial_send(uint8_t byte);

#endif

/* The part of libqemu's door that a debugger of firmware uses. */
#ifndef LIBQEMU_DEBUG_H
#define LIBQEMU_DEBUG_H

#include "libqemu.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Sees each instruction and each access. It must outlive the library. */
typedef struct LibqemuWatcher {
  void* context;
  /*
   * Whether to halt before the instruction, which then comes here again.
   * `exception` is the number of the one being handled, or 0.
   */
  bool (*before)(void* context, uint32_t address, unsigned exception);
  void (*loaded)(void* context, uint32_t address, unsigned size,
                 uint32_t value);
  void (*storing)(void* context, uint32_t address, unsigned size,
                  uint32_t value);
} LibqemuWatcher;

/* After r0 to r15. */
enum {
  LIBQEMU_XPSR = 16,
  LIBQEMU_MSP,
  LIBQEMU_PSP,
  LIBQEMU_PRIMASK,
  LIBQEMU_BASEPRI,
  LIBQEMU_CONTROL,
};

enum { LIBQEMU_MAX_NESTING = 8 };

/* A core as a dump has it. */
typedef struct LibqemuResumption {
  uint32_t r[16];
  uint32_t xpsr;
  uint32_t other_sp;
  uint32_t control;
  uint32_t primask;
  uint32_t basepri;
  /* The exceptions that are being handled, the innermost first, and zeros. */
  uint32_t active[LIBQEMU_MAX_NESTING];
} LibqemuResumption;

/*
 * A halt is inside a block that has been counted, and `run` goes on with the
 * rest of that block. So halts change neither time nor interrupts.
 */
typedef struct LibqemuDebugger {
  /* Checkpoints that were taken before this have no watcher. */
  void (*attach)(const LibqemuWatcher* watcher);
  uint32_t (*get_register)(unsigned number);
  /* At a halt. Any but the control register. */
  void (*set_register)(unsigned number, uint32_t value);
  /* Like `load`, for memory that may have been translated. */
  bool (*poke)(uint32_t address, const void* data, size_t size);
  /* Between runs: words of the NVIC, SysTick and the rest of the core. */
  uint32_t (*read_system)(uint32_t address);
  void (*write_system)(uint32_t address, uint32_t value);
  /* Between runs. Nothing stays pending. False for an unknown exception. */
  bool (*resume)(const LibqemuResumption* state);
} LibqemuDebugger;

#ifdef __cplusplus
}
#endif

#endif

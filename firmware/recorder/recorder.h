// Records what Cortex-M firmware depends on, for `ringside replay`. It needs no
// heap and no C library. See docs/firmware/recorder.md.
//
// Every function may be called from any handler that PRIMASK can hold off.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { RECORDER_SENSOR = 4, RECORDER_RESULT = 5, RECORDER_INTERRUPT = 6 };

typedef struct {
  uint8_t kind;
  /// Your own, or for an interrupt its exception number.
  uint8_t number;
  /// Up to 32 characters.
  const char* name;
  /// The values that fuzzing may give a sensor. Equal for no limits.
  int32_t least;
  int32_t most;
} RecorderChannel;

/// Its functions run with interrupts masked, and never in a replay.
typedef struct {
  const RecorderChannel* channels;
  uint32_t channel_count;
  /// False if the transport cannot take the byte now. It must not wait.
  bool (*send)(uint8_t byte);
  /// May wrap around.
  uint32_t (*microseconds)(void);
  /// Tells apart the devices that share a collector.
  uint16_t (*device)(void);
  /// Holds frames until they are sent.
  uint8_t* buffer;
  uint32_t buffer_size;
  /// Flash whose checksum identifies the build, in whole words.
  const uint32_t* image_start;
  const uint32_t* image_end;
} RecorderSetup;

typedef struct {
  const volatile void* start;
  uint32_t size;
  /// As large, for what was last sent.
  uint8_t* shadow;
} RecorderRegion;

/// For a table at file scope.
#define RECORDER_REGION(variable) \
  {&(variable), sizeof(variable), (uint8_t[sizeof(variable)]){0}}

/// Comes before any other call, and before recorded interrupts are enabled.
void recorder_start(const RecorderSetup* setup);

/// Dumps these regions at the end of every `period`th cycle from now on.
void recorder_watch(const RecorderRegion* regions, uint8_t count,
                    uint32_t period);

/// Returns what `driver` does. A replay gives the recorded value and does not
/// call it, so it must change nothing that the rest of the firmware sees.
int32_t recorder_read(uint8_t sensor, int32_t (*driver)(void));

void recorder_result(uint8_t result, int32_t value);
void recorder_end_cycle(void);

/// Sends what the transport takes without waiting.
void recorder_flush(void);

/// In place of WFI, with interrupts masked. Sends frames, and sleeps until a
/// recorded handler has run. They are masked again when it returns.
void recorder_sleep(void);

extern volatile uint32_t recorder_steps;

/// In a loop, tells one round from the next to place an interrupt.
static inline void recorder_progress(void) { recorder_steps++; }

/// For RECORDER_HANDLER, with what it has pushed.
void recorder_enter(const uint32_t* pushed);

#ifdef __GCC_HAVE_DWARF2_CFI_ASM
#define RECORDER_UNWIND ".cfi_def_cfa_offset 24\n .cfi_offset lr, -4\n"
#else
#define RECORDER_UNWIND ""
#endif

/// Defines a recorded handler: RECORDER_HANDLER(SysTick_Handler) { ... }
#define RECORDER_HANDLER(name)                             \
  __attribute__((used)) static void name##_body(void);     \
  __attribute__((naked)) void name(void) {                 \
    __asm__("cpsid i\n push {r3-r7, lr}\n" RECORDER_UNWIND \
            "mov r0, sp\n bl recorder_enter\n bl " #name   \
            "_body\n"                                      \
            "pop {r3-r7, pc}");                            \
  }                                                        \
  static void name##_body(void)

#ifdef __cplusplus
}
#endif

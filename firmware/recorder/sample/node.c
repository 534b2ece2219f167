// A sensor node that records itself. Every 100 ms it reads light and
// temperature, dims a lamp, and looks out for fire. Its button silences the
// alarm.
#include "common/runtime.h"
#include "recorder/recorder.h"
#include "recorder/sample/board.h"

#ifndef BUFFER_SIZE
#define BUFFER_SIZE 8192
#endif

enum { LIGHT, TEMPERATURE };
enum { LAMP, AVERAGE, SIGNATURE };
enum { HISTORY = 16, FADE_STEPS = 600, SIGNATURE_ROUNDS = 400 };
enum { DARK = 50, STEEP_RISE = 20, RISES_FOR_ALARM = 3 };

typedef struct {
  int16_t temperatures[HISTORY];
} Alarm;

static int16_t history[HISTORY];
static int32_t average_temperature;
static uint32_t samples;
static uint32_t rises;
static volatile int32_t lamp;
static volatile int32_t lamp_at_press;
static volatile uint32_t presses;
static volatile bool cycle_due;
static Alarm fire;
static Alarm* volatile alarm;

static const RecorderChannel kChannels[] = {
    {RECORDER_SENSOR, LIGHT, "light", 0, 1023},
    {RECORDER_SENSOR, TEMPERATURE, "temperature", -400, 1250},
    {RECORDER_RESULT, LAMP, "lamp", 0, 0},
    {RECORDER_RESULT, AVERAGE, "average", 0, 0},
    {RECORDER_RESULT, SIGNATURE, "signature", 0, 0},
    {RECORDER_INTERRUPT, EXCEPTION_SYSTICK, "tick", 0, 0},
    {RECORDER_INTERRUPT, EXCEPTION_IRQ0, "button", 0, 0},
};

static const RecorderRegion kRegions[] = {
    RECORDER_REGION(history), RECORDER_REGION(average_temperature),
    RECORDER_REGION(rises),   RECORDER_REGION(lamp_at_press),
    RECORDER_REGION(presses),
};

extern const uint32_t __ramfunc_load[];
static uint8_t buffer[BUFFER_SIZE];

static const RecorderSetup kSetup = {
    .channels = kChannels,
    .channel_count = COUNT_OF(kChannels),
    .send = board_send,
    .microseconds = board_microseconds,
    .device = board_serial_number,
    .buffer = buffer,
    .buffer_size = sizeof buffer,
    .image_start = (const uint32_t*)vector_table,
    .image_end = __ramfunc_load,
};

RECORDER_HANDLER(SysTick_Handler) { cycle_due = true; }

RECORDER_HANDLER(IRQ0_Handler) {
  board_acknowledge_button();
  presses++;
  lamp_at_press = lamp;
  alarm = NULL;
}

NOINLINE static void fade_lamp(int32_t light) {
  const int32_t goal = (1023 - light) << 12;
  for (unsigned step = 0; step < FADE_STEPS; ++step) {
    recorder_progress();
    lamp += (goal - lamp) >> 9;
  }
}

/// Like a library's routine it counts no progress, so only the registers tell
/// its rounds apart. The round in which a press comes changes the result.
NOINLINE static int32_t sign_history(void) {
  uint32_t signature = 0;
  for (unsigned round = 0; round < SIGNATURE_ROUNDS; ++round) {
    signature = signature * 33 + history[round % HISTORY] + presses;
  }
  return (int32_t)(signature >> 8);
}

NOINLINE static void remember(int32_t temperature) {
  history[samples++ % HISTORY] = (int16_t)temperature;
  int32_t sum = 0;
  for (unsigned i = 0; i < HISTORY; ++i) {
    sum += history[i];
  }
  average_temperature = sum / HISTORY;
}

NOINLINE static void look_for_fire(int32_t light, int32_t temperature) {
  const int32_t before = history[(samples - 1) % HISTORY];
  if (light >= DARK || temperature - before < STEEP_RISE) {
    rises = 0;
  } else if (++rises == RISES_FOR_ALARM) {
    alarm = &fire;
  }
}

NOINLINE static void fill_alarm(void) {
#ifdef FIXED
  Alarm* const raised = alarm;
#else
// Planted bug: the button can take the alarm away after it was checked.
#define raised alarm
#endif
  if (raised != NULL) {
    for (unsigned i = 0; i < HISTORY; ++i) {
      raised->temperatures[i] = history[i];
    }
  }
}

NOINLINE static void run_cycle(void) {
  const int32_t light = recorder_read(LIGHT, board_light);
  const int32_t temperature = recorder_read(TEMPERATURE, board_temperature);
  look_for_fire(light, temperature);
  remember(temperature);
  fade_lamp(light);
  fill_alarm();
  recorder_result(LAMP, lamp >> 12);
  recorder_result(AVERAGE, average_temperature);
  recorder_result(SIGNATURE, sign_history());
  recorder_end_cycle();
}

int main(void) {
  board_start();
  recorder_start(&kSetup);
  recorder_watch(kRegions, COUNT_OF(kRegions), 1);
  board_enable_interrupts();
  for (;;) {
    disable_interrupts();
    while (!cycle_due) {
      recorder_sleep();
    }
    cycle_due = false;
    enable_interrupts();
    run_cycle();
    if (cycle_due) {
      recorder_flush();  // It is late, and will not sleep.
    }
  }
}

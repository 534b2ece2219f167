/* Which of SysTick's ticks get to the core of the generic machine. */
#include "qemu/osdep.h"

#include "cpu.h"
#include "firmware/firmware.h"
#include "hw/irq.h"
#include "hw/timer/armv7m_systick.h"

static const SysTickState* systick;
static qemu_irq line;
static uint32_t spacing;
static bool in_handler;
/* In blocks that have run. */
static uint64_t entered;
static uint64_t next_allowed;

static void gate(void* opaque G_GNUC_UNUSED, int number G_GNUC_UNUSED,
                 int level) {
  bool lost = level && spacing != 0 &&
              (in_handler || rs_progress().blocks < next_allowed);
  if (!lost && !rs_setup->mute_systick) {
    qemu_set_irq(line, level);
  }
}

void rs_note_exception(int left, int now_in) {
  if (left == ARMV7M_EXCP_SYSTICK) {
    uint64_t now = rs_progress().blocks;
    next_allowed = now + (now - entered) * spacing;
    in_handler = false;
  }
  if (now_in == ARMV7M_EXCP_SYSTICK && !in_handler) {
    entered = rs_progress().blocks;
    in_handler = true;
  }
}

void rs_intercept_ticks(SysTickState* timer) {
  systick = rs_setup->mute_systick ? NULL : timer;
  line = timer->irq;
  timer->irq = qemu_allocate_irq(gate, NULL, 0);
}

void rs_space_ticks(uint32_t times) { spacing = times; }

void rs_allow_tick(void) { next_allowed = 0; }

bool rs_systick_interrupts(void) {
  enum { ENABLE_AND_TICKINT = 3 };
  return systick &&
         (systick->control & ENABLE_AND_TICKINT) == ENABLE_AND_TICKINT;
}

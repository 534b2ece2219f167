/*
 * QEMU works out the flags of its translations anew after each MSR or CPS.
 * Nearly all of those only mask interrupts, which the flags do not depend on.
 */
#include "qemu/osdep.h"

#include "cpu.h"
#include "firmware/firmware.h"

void helper_v7m_msr(CPUARMState* env, uint32_t which, uint32_t value);
void helper_rebuild_hflags_m32(CPUARMState* env, int level);
void helper_rebuild_hflags_m32_newel(CPUARMState* env);

DECLARE_HOOK(helper_v7m_msr);
DECLARE_HOOK(helper_rebuild_hflags_m32);
DECLARE_HOOK(helper_rebuild_hflags_m32_newel);

/* What the current instruction has written. */
static enum { NOTHING, ONLY_MASKS, MORE } written;

void WRAP(helper_v7m_msr)(CPUARMState* env, uint32_t which, uint32_t value) {
  enum { PRIMASK = 16, BASEPRI_MAX = 18 };
  uint8_t number = which;
  written = written != MORE && number >= PRIMASK && number <= BASEPRI_MAX
                ? ONLY_MASKS
                : MORE;
  REAL(helper_v7m_msr)(env, which, value);
}

static bool flags_may_differ(void) {
  bool differ = written != ONLY_MASKS;
  written = NOTHING;
  return differ;
}

void WRAP(helper_rebuild_hflags_m32)(CPUARMState* env, int level) {
  if (flags_may_differ()) {
    REAL(helper_rebuild_hflags_m32)(env, level);
  }
}

void WRAP(helper_rebuild_hflags_m32_newel)(CPUARMState* env) {
  if (flags_may_differ()) {
    REAL(helper_rebuild_hflags_m32_newel)(env);
  }
}

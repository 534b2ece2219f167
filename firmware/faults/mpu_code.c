// What the MPU allowed a moment ago, it now forbids.

#include "faults/fault.h"

enum { PAGE_LOG2 = 10 };

static OPAQUE __attribute__((aligned(1 << PAGE_LOG2))) void guarded(void) {
  // Nothing else lies in its region.
  __asm__ volatile("bx lr\n.balign 1024");
}

void misbehave(void) {
  const uintptr_t page = (uintptr_t)guarded & ~1U;
  mpu_set_region(0, page, PAGE_LOG2, MPU_READ_ONLY);
  MPU_CTRL = MPU_ENABLE | MPU_PRIVDEFENA;
  SCB_SHCSR |= SHCSR_MEMFAULTENA;
  for (volatile unsigned round = 0; round < 5; round++) {
    mpu_set_region(0, page, PAGE_LOG2,
                   MPU_READ_ONLY | (round / 4 * MPU_EXECUTE_NEVER));
    synchronize();
    guarded();
  }
}

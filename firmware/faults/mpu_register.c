// What the MPU allowed a moment ago, it now forbids.

#include "faults/fault.h"

void misbehave(void) {
  MPU_CTRL = MPU_ENABLE | MPU_PRIVDEFENA;
  SCB_SHCSR |= SHCSR_MEMFAULTENA;
  for (volatile unsigned round = 0; round < 5; round++) {
    mpu_set_region(0, (uintptr_t)&TIMER_PRESCALER, 5,
                   round < 4 ? MPU_READ_WRITE : MPU_READ_ONLY);
    synchronize();
    TIMER_PRESCALER = round;
  }
}

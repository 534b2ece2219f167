// Cortex-M4F: single precision and the DSP instructions.

#include "features/feature.h"

static float square_root(float value) {
  __asm__("vsqrt.f32 %0, %0" : "+t"(value));
  return value;
}

static uint32_t dot_product(uint32_t halves, uint32_t other_halves) {
  __asm__("smuad %0, %0, %1" : "+r"(halves) : "r"(other_halves) : "cc");
  return halves;
}

/// With no barrier before the FPU's first use.
static void restart_fpu(void) {
  SCB_CPACR &= ~CPACR_FPU_FULL_ACCESS;
  __asm__ volatile("dsb; isb" : : : "memory");
  SCB_CPACR |= CPACR_FPU_FULL_ACCESS;
  __asm__ volatile("vmov.f32 s0, s0" : : : "memory");
}

int main(void) {
  restart_fpu();
  const float x = (float)opaque(3) / 2;
  bool ok = x * x + x == 3.75F;
  ok &= square_root(x * x) == x;
  ok &= (int32_t)(x * -5) == -7;
  ok &= dot_product(0x00020003, 0x00040005) == 23;
  report("m4_fpu", ok);
  return 0;
}

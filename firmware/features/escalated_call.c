// An SVC with interrupts masked, which the HardFault handler serves.

#include "features/feature.h"

enum { EXCEPTION_HARD_FAULT = 3 };

static volatile bool served;

static void serve(void) { served = true; }

int main(void) {
  static _Alignas(256) Handler table[VECTOR_COUNT];
  memcpy(table, vector_table, sizeof table);
  table[EXCEPTION_HARD_FAULT] = serve;
  synchronize();
  SCB_VTOR = (uintptr_t)table;
  synchronize();
  disable_interrupts();
  __asm__ volatile("svc 0" ::: "memory");
  report("escalated_call", served);
  return 0;
}

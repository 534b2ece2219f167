// An SVC with interrupts masked, which the HardFault handler serves.

#include "features/feature.h"
#include "features/relocation.h"

enum { EXCEPTION_HARD_FAULT = 3 };

int main(void) {
  relocate_vector_table(EXCEPTION_HARD_FAULT);
  disable_interrupts();
  __asm__ volatile("svc 0" ::: "memory");
  report("escalated_call", relocated_handler_ran);
  return 0;
}

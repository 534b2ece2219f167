#include "faults/fault.h"

/// Code may run there, but not without the address's lowest bit.
static volatile uintptr_t target = FLASH_BASE + 0x40;

void misbehave(void) { ((Handler)target)(); }

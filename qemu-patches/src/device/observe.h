#ifndef RINGSIDE_OBSERVE_H
#define RINGSIDE_OBSERVE_H

#include "exec/memop.h"

void rs_see_mmio(const MemoryRegion* region, uint64_t offset, uint64_t value,
                 MemOp op, bool writes);
void rs_see_dma(uint64_t address, uint64_t size, bool writes);

#endif

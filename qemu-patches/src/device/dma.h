#ifndef RINGSIDE_DMA_H
#define RINGSIDE_DMA_H

#include "libqemu.h"

void rs_watch_dma(LibqemuDma* callback, void* context);

#endif

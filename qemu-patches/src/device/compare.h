#ifndef RINGSIDE_COMPARE_H
#define RINGSIDE_COMPARE_H

#include "libqemu.h"

void rs_watch_compares(const volatile uint8_t* flag, LibqemuCompare* callback);

#endif

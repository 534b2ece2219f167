#ifndef RINGSIDE_COMPARE_H
#define RINGSIDE_COMPARE_H

#include "libqemu.h"

void rs_watch_compares(const volatile uint8_t* flag, LibqemuCompare* callback);

/* What device code calls in place of memcmp. */
int rs_memcmp(const void* left, const void* right, size_t size);

#endif

#ifndef RINGSIDE_COMPARE_H
#define RINGSIDE_COMPARE_H

#include <stdbool.h>
#include <stdint.h>

/* `size` is in bytes. If `constant`, `right` is one. */
typedef void RsCompared(uint32_t site, unsigned size, bool constant,
                        uint64_t left, uint64_t right);

/* From now on, comparisons go to `callback` whenever `*flag` is set. */
void rs_watch_compares(const volatile uint8_t* flag, RsCompared* callback);

#endif

#ifndef RINGSIDE_DETAILS_H
#define RINGSIDE_DETAILS_H

#include "runtime/runtime.h"

/*
 * Details are what edges miss, and a search with no grammar needs. Each has a
 * counter by its hash. There are none until `rs_add_details`.
 */
typedef struct RsDetails {
  uint32_t first;
  uint32_t count;
  uint32_t last_edge; /* 0 in a file that is not covered. */
} RsDetails;

extern RsDetails rs_details __attribute__((visibility("hidden")));

size_t rs_add_details(void);

static inline void rs_count_detail(uint32_t key) {
  uint64_t hash = (uint32_t)(key * 0x9e3779b1U);
  rs_meter->map[rs_details.first + (hash * rs_details.count >> 32)] = 1;
}

/*
 * `a ? b : c` has no edge, and neither has a count that is right at its limit.
 * So each comparison has a detail for equal operands, and one for others.
 */
static inline void rs_count_outcome(uint32_t site, bool is_equal) {
  if (rs_details.count != 0 && rs_details.last_edge != 0) {
    rs_count_detail(2 * site + is_equal);
  }
}

/*
 * After an answered read of DMA, the next few edges each have a detail too. A
 * check that zeros from nowhere have passed is then new again once the input's
 * own bytes pass it, and only such an input can be steered through the next.
 */
void rs_note_read(bool is_answered);

#endif

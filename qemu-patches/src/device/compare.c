/*
 * Passes the operands of device code's comparisons to the host, for the few
 * runs in which it wants them. In the others, each is at most a counter.
 */
#include "qemu/osdep.h"

#include "device/compare.h"
#include "device/coverage.h"
#include "device/details.h"

static const uint8_t never;
static const volatile uint8_t* wanted = &never;
static LibqemuCompare* compared;

void rs_watch_compares(const volatile uint8_t* flag, LibqemuCompare* callback) {
  wanted = flag;
  compared = callback;
}

/* The same in every process, wherever the library was loaded. */
#define SITE \
  ((uint32_t)((uintptr_t)__builtin_return_address(0) - (uintptr_t)&never))

#define DEFINE_CALLBACKS(size, type)                                      \
  void __sanitizer_cov_trace_cmp##size(type left, type right) {           \
    rs_count_outcome(SITE, left == right);                                \
    if (unlikely(*wanted)) {                                              \
      compared(SITE, size, false, left, right);                           \
    }                                                                     \
  }                                                                       \
  void __sanitizer_cov_trace_const_cmp##size(type constant, type value) { \
    rs_count_outcome(SITE, constant == value);                            \
    if (unlikely(*wanted)) {                                              \
      compared(SITE, size, true, value, constant);                        \
    }                                                                     \
  }

DEFINE_CALLBACKS(1, uint8_t)
DEFINE_CALLBACKS(2, uint16_t)
DEFINE_CALLBACKS(4, uint32_t)
DEFINE_CALLBACKS(8, uint64_t)

/* `cases` holds their number, their width in bits, and then each value. */
void __sanitizer_cov_trace_switch(uint64_t value, const uint64_t* cases) {
  rs_count_case(SITE, value, &cases[2], cases[0]);
  if (unlikely(*wanted)) {
    for (uint64_t i = 0; i < cases[0]; i++) {
      compared(SITE, DIV_ROUND_UP(cases[1], 8), true, value, cases[2 + i]);
    }
  }
}

/*
 * Passes on the first eight bytes that differ, as a number. It leaves no frame
 * of its own for a finding's title.
 */
int rs_memcmp(const void* left, const void* right, size_t size) {
  for (size_t at = 0; unlikely(*wanted) && at < size; at += sizeof(uint64_t)) {
    size_t part = MIN(size - at, sizeof(uint64_t));
    uint64_t operands[2] = {0, 0};
    memcpy(&operands[0], (const char*)left + at, part);
    memcpy(&operands[1], (const char*)right + at, part);
    compared(SITE + at, part, false, operands[0], operands[1]);
    if (operands[0] != operands[1]) {
      break;
    }
  }
  __attribute__((musttail)) return memcmp(left, right, size);
}

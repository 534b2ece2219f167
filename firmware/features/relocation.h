#pragma once

#include "features/feature.h"

static volatile bool relocated_handler_ran;

static void relocated_handler(void) { relocated_handler_ran = true; }

/// Moves the vector table to RAM, with `relocated_handler` for one exception.
static inline bool relocate_vector_table(unsigned exception) {
  static _Alignas(256) Handler table[VECTOR_COUNT];
  memcpy(table, vector_table, sizeof table);
  table[exception] = relocated_handler;
  synchronize();
  SCB_VTOR = (uintptr_t)table;
  synchronize();
  return SCB_VTOR == (uintptr_t)table;
}

/// Takes an exception through the moved table.
static inline bool vector_table_relocates(void) {
  if (!relocate_vector_table(EXCEPTION_PENDSV)) {
    return false;
  }
  pend_pendsv();
  return relocated_handler_ran;
}

// What the samples have in place of a C library.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/cortex_m.h"

/// Keeps a function's own frame in backtraces.
#define NOINLINE __attribute__((noinline))

/// Also keeps callers from knowing what it does.
#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define ASSERT(condition) \
  ((condition) ? (void)0  \
               : __assert_func(__FILE__, __LINE__, __func__, #condition))

typedef void (*Handler)(void);

/// A program overrides an entry by defining a function of that name; startup.c
/// lists them.
extern const Handler vector_table[VECTOR_COUNT];

/// Returning from it requests a reset.
int main(void);

_Noreturn void request_reset(void);

/// Newlib's name and signature. Ends in a fault, so that a failure is still
/// seen in an image without symbols.
_Noreturn void __assert_func(const char* file, int line, const char* function,
                             const char* condition);

void* memcpy(void* restrict to, const void* restrict from, size_t size);
void* memset(void* to, int value, size_t size);

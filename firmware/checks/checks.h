// What the programs in this folder share. Each is built several ways, since the
// checks must follow whatever code the compiler makes.
#pragma once

#include "common/console.h"
#include "common/runtime.h"

#ifdef __clang__
#define IN_ORDER
#else
/// Such variables lie in memory as they do in the source.
#define IN_ORDER __attribute__((no_reorder))
#endif

// In library.c.
void* malloc(size_t size);
void free(void* block);
/// Another way into the allocator, whose name the checks do not know.
void* take_block(void);
size_t strlen(const char* text);
/// Makes the compiler keep all that `pointer` leads to.
void use(const volatile void* pointer);
/// Calls `function` on the process stack, which starts at `top`.
void call_on_stack(void* top, Handler function);

#pragma once

#include <cstddef>

// Memory that the mutator makes inside afl-fuzz, and that the target inherits
// through the environment variable `name`. It starts as zeros, and lasts as
// long as the process.

namespace ringside::proxy::compare {

/// In afl-fuzz, before it starts the target. Null if that fails.
void* create_shared(const char* name, std::size_t size);

/// In the target. Null unless a mutator has made it.
void* inherit_shared(const char* name, std::size_t size);

}  // namespace ringside::proxy::compare

#pragma once

#include <cstddef>

namespace ringside::proxy::afl {

// How a mutator and its target talk: through a struct in memory that the
// mutator's side makes before the target starts. The target finds it by the
// environment variable T::kVariable, in the same process or in a child. It
// starts as zeros and lasts as long as the process.

/// Whether a target will start, and run each input that a mutator makes.
enum class Link { kNone, kToTarget };

void* create_area(const char* name, std::size_t size);
void* inherit_area(const char* name, std::size_t size);

/// In the mutator. Null with no link, or if it fails.
template <typename T>
T* create_shared(Link link) {
  return link == Link::kNone
             ? nullptr
             : static_cast<T*>(create_area(T::kVariable, sizeof(T)));
}

/// In the target. Null unless a mutator has made it.
template <typename T>
T* inherit_shared() {
  return static_cast<T*>(inherit_area(T::kVariable, sizeof(T)));
}

}  // namespace ringside::proxy::afl

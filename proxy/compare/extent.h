#pragma once

#include <cstddef>

namespace ringside::proxy::compare {

/// Bytes of an input that a device gets as they stand.
struct Extent {
  std::size_t start;
  std::size_t size;
};

}  // namespace ringside::proxy::compare

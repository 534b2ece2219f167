#pragma once

#include <algorithm>
#include <string_view>

// Code that trusts a wrong length both reads and writes too far. That is one
// bug, and the write is the worse of it.

namespace ringside::target {

/// How their titles start. The function follows.
inline constexpr const char* kCorruption = "memory corrupted by a write";
inline constexpr const char* kOverread = "out-of-bounds read";

/// Whether `write` is the title of a bad write, and `other` is one that starts
/// with `start` and names the same functions. What was overrun may differ.
inline bool is_write_beside(std::string_view write, std::string_view other,
                            std::string_view start) {
  const auto place = [](std::string_view text) {
    return text.substr(std::min(text.find(" in "), text.size()));
  };
  return write.starts_with(kCorruption) && other.starts_with(start) &&
         place(write) == place(other);
}

}  // namespace ringside::target

#pragma once

#include <algorithm>
#include <string>
#include <string_view>

// Code that trusts a wrong length may read too far, write too far, or write
// right out of a global. That is one bug, and the last says most about it.

namespace ringside::target {

/// How their titles start. The function follows.
inline constexpr const char* kCorruption = "memory corrupted by a write";
inline constexpr const char* kOverread = "out-of-bounds read";
/// Between kCorruption and the name of a global. One function may copy into
/// several, each with a bug of its own.
inline constexpr const char* kOutside = " outside ";

inline bool names_a_global(std::string_view title) {
  return title.starts_with(std::string(kCorruption) + kOutside);
}

/// Whether `title` is of the same bug as `other`, and says more about it.
inline bool says_more(std::string_view title, std::string_view other) {
  const auto rank = [](std::string_view text) {
    return names_a_global(text)            ? 3
           : text.starts_with(kCorruption) ? 2
           : text.starts_with(kOverread)   ? 1
                                           : 0;
  };
  const auto place = [](std::string_view text) {
    return text.substr(std::min(text.find(" in "), text.size()));
  };
  return rank(other) != 0 && rank(title) > rank(other) &&
         place(title) == place(other);
}

}  // namespace ringside::target

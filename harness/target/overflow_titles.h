#pragma once

#include <optional>
#include <string>
#include <string_view>

// Code that trusts a wrong length both reads and writes too far. That is one
// bug, and the write is the worse of it.

namespace ringside::target {

/// How their titles start. The function follows.
inline constexpr const char* kCorruption = "memory corrupted by a write";
inline constexpr const char* kOverread = "out-of-bounds read";

/// `title` with the start `to`, if it starts with `from`.
inline std::optional<std::string> retitled(std::string_view title,
                                           std::string_view from,
                                           std::string_view to) {
  return title.starts_with(from)
             ? std::optional(std::string(to).append(title.substr(from.size())))
             : std::nullopt;
}

}  // namespace ringside::target

#pragma once

#include <cstddef>
#include <string_view>

namespace ringside::prefix {

inline constexpr std::size_t kDefaultBudget = std::size_t{256} << 20;

/// "512K", "64M", "2GiB", or plain MiB, up to 1 TiB. Throws UserError, which
/// names `flag`.
std::size_t parse_memory_size(std::string_view text, std::string_view flag);

}  // namespace ringside::prefix

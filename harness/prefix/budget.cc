#include "harness/prefix/budget.h"

#include <fmt/core.h>

#include <cmath>
#include <cstdlib>

#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::prefix {

std::size_t parse_memory_size(std::string_view text, std::string_view flag) {
  constexpr double kLargest = 0x1p40;
  const std::string word = proxy::to_lower(proxy::trim(text));
  const std::string digits =
      word.substr(0, word.find_first_not_of("0123456789."));
  const std::string_view unit =
      proxy::trim(std::string_view(word).substr(digits.size()));
  const std::size_t power =
      unit.empty() ? 1 : std::string_view("kmg").find(unit[0]);
  const std::string_view suffix = unit.substr(unit.empty() ? 0 : 1);
  char* end = nullptr;
  const double number = std::strtod(digits.c_str(), &end);
  if (digits.empty() || *end != '\0' || power > 2 ||
      (!suffix.empty() && suffix != "b" && suffix != "ib") ||
      number * std::pow(1024, power + 1) > kLargest) {
    throw proxy::UserError(fmt::format(
        "{}: expected a size such as 512M or 2G, up to 1024G, not {}", flag,
        proxy::excerpt(text)));
  }
  return static_cast<std::size_t>(number * std::pow(1024, power + 1));
}

}  // namespace ringside::prefix

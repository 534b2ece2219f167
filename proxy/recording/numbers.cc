#include "proxy/recording/numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::proxy::recording {
namespace {

constexpr auto kNowhere = std::string_view::npos;

char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

/// Typographic minus signs, apostrophes and thin spaces as plain ones.
std::string plain(std::string_view cell) {
  std::string text(cell);
  for (const auto& [fancy, simple] : {std::pair{"\u2212", "-"},
                                      {"\u2019", "'"},
                                      {"\u202f", " "},
                                      {"\u2009", " "}}) {
    for (std::size_t at; (at = text.find(fancy)) != kNowhere;) {
      text.replace(at, std::string_view(fancy).size(), simple);
    }
  }
  return text;
}

std::optional<double> parse_with(std::string_view cell, char mark) {
  const std::string text = plain(cell.substr(cell.starts_with('+') ? 1 : 0));
  const std::size_t whole_end =
      std::min(text.find_first_of(std::string{mark, 'e', 'E'}), text.size());
  std::string digits;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c != other_mark(mark) && c != ' ' && c != '\'') {
      digits += c == mark ? '.' : c;
      continue;
    }
    // Groups are of three, after one to three digits that do not start with 0.
    const std::size_t first = text.starts_with('-') ? 1 : 0;
    if (at >= whole_end || (whole_end - at) % 4 != 0 || at == first ||
        text[first] == '0' || (at - first > 3 && text[at - 4] != c)) {
      return std::nullopt;
    }
  }
  double value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  return error == std::errc() && stop == end && std::isfinite(value)
             ? std::optional(value)
             : std::nullopt;
}

}  // namespace

Numbers::Numbers(const Table& table,
                 std::span<const std::optional<std::size_t>> columns, char mark)
    : mark_(mark) {
  for (auto row = table.rows.begin(); mark_ == 0 && row != table.rows.end();
       ++row) {
    for (const auto column : columns) {
      const bool point = parse_with(row->at(column), '.').has_value();
      if (point != parse_with(row->at(column), ',').has_value()) {
        mark_ = point ? '.' : ',';
      }
    }
  }
  // Where commas part the cells, nobody groups digits with points.
  if (mark_ == 0 && table.delimiter == ',' &&
      std::none_of(table.rows.begin(), table.rows.end(), [&](const Row& row) {
        return std::any_of(columns.begin(), columns.end(), [&](auto column) {
          return row.at(column).find(',') != kNowhere;
        });
      })) {
    mark_ = '.';
  }
}

std::optional<double> Numbers::parse(std::string_view cell,
                                     std::size_t line) const {
  if (const auto number = parse_number(cell)) {
    return static_cast<double>(*number);
  }
  const auto value = parse_with(cell, mark_ != 0 ? mark_ : '.');
  if (const auto other = parse_with(cell, other_mark(mark_ != 0 ? mark_ : '.'));
      mark_ == 0 && value != other) {
    throw UserError::at_line(
        line, fmt::format("{} may be {} or {}, and no other number shows which "
                          "mark is the decimal one; write it another way, or "
                          "give import --decimal",
                          excerpt(cell), value.value_or(0), other.value_or(0)));
  } else if (!value && other) {
    throw UserError::at_line(
        line, fmt::format("{} does not fit '{}', the decimal mark of the file",
                          excerpt(cell), mark_));
  }
  return value;
}

std::int64_t Numbers::whole(std::string_view cell, std::size_t line,
                            std::int64_t least, std::int64_t most) const {
  const auto value = parse(cell, line);
  if (!value || *value != std::round(*value) || *value < least ||
      *value > most) {
    throw UserError::at_line(
        line, fmt::format("expected a whole number from {} to {}, not {}",
                          least, most, excerpt(cell)));
  }
  return static_cast<std::int64_t>(*value);
}

}  // namespace ringside::proxy::recording

#pragma once

#include <cstdint>

#include "proxy/recording/numbers.h"

namespace ringside::proxy::recording {

enum class DateOrder { kUnknown, kDayFirst, kMonthFirst };

struct TimeCell {
  std::size_t line = 0;
  std::string text;
};

struct TimeStyle {
  DateOrder order = DateOrder::kUnknown;
  /// The seconds in one of a plain number. Unset: a second, or what makes a
  /// large one a Unix time of these decades.
  std::optional<double> unit;
};

/// A column of plain numbers, times of day, or dates, in microseconds. Dates
/// and Unix times count from the first. An empty cell repeats the one before.
/// Throws UserError, also where day and month cannot be told apart.
std::vector<std::uint64_t> parse_times(const std::vector<TimeCell>& cells,
                                       const Numbers& numbers, TimeStyle style);

}  // namespace ringside::proxy::recording

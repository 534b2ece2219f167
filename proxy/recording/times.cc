#include "proxy/recording/times.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::proxy::recording {
namespace {

constexpr auto kNotFound = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
constexpr std::string_view kMonths[] = {"jan", "feb", "mar", "apr",
                                        "may", "jun", "jul", "aug",
                                        "sep", "oct", "nov", "dec"};
constexpr std::string_view kFillers[] = {"mon", "tue", "wed", "thu", "fri",
                                         "sat", "sun", "t",   "at"};
constexpr std::int64_t kSecond = 1'000'000;
constexpr std::int64_t kDay = 86'400 * kSecond;
/// Unix times are larger than this, in seconds.
constexpr double kEarliestUnixTime = 1e8;
constexpr double kLatestTime = 1e11;

/// Takes off the front of `text` all that is among `characters`.
std::string_view take(std::string_view& text, std::string_view characters) {
  const std::string_view taken =
      text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

int small_number(std::string_view digits) {
  return digits.empty() || digits.size() > 4 ? -1
                                             : std::stoi(std::string(digits));
}

/// "5:51 pm", "17:51:00,25" or "17:51:00+01:00", in microseconds.
std::optional<std::int64_t> parse_clock(std::string_view text) {
  int parts[3] = {small_number(take(text, kDigits)), -1, 0};
  for (int i = 1; i < 3 && text.starts_with(':'); ++i) {
    text.remove_prefix(1);
    parts[i] = small_number(take(text, kDigits));
  }
  double fraction = 0;
  if (take(text, ".,").size() == 1) {
    fraction = std::stod("0." + std::string(take(text, kDigits)));
  }
  take(text, " ");
  std::string_view word = take(text, kLetters);
  if (word == "am" || word == "pm") {
    parts[0] = parts[0] > 12 ? -1 : parts[0] % 12 + (word == "pm" ? 12 : 0);
    take(text, " ");
    word = take(text, kLetters);
  }
  int zone = 0;
  if (const std::string_view sign = take(text, "+-"); sign.size() == 1) {
    std::string digits(take(text, "0123456789:"));
    std::erase(digits, ':');
    const int offset = small_number(digits) * (digits.size() <= 2 ? 100 : 1);
    zone = (offset / 100 * 60 + offset % 100) * (sign == "-" ? -1 : 1);
  }
  if (!text.empty() ||
      (!word.empty() && word != "z" && word != "utc" && word != "gmt") ||
      *std::min_element(parts, parts + 3) < 0 || parts[1] > 59 ||
      parts[2] > 60) {
    return std::nullopt;
  }
  return ((parts[0] * 60LL + parts[1] - zone) * 60 + parts[2]) * kSecond +
         std::llround(fraction * kSecond);
}

/// In microseconds since 1970. `order` counts only for "1/2/2024".
std::optional<std::int64_t> parse_date(std::string_view text, DateOrder order) {
  const bool dotted = text.find('.') != kNotFound;
  std::vector<std::string_view> numbers;
  int month = 0;
  while (take(text, " ,./-"), !text.empty()) {
    if (const auto digits = take(text, kDigits); !digits.empty()) {
      numbers.push_back(digits);
      continue;
    }
    const std::string_view word = take(text, kLetters).substr(0, 3);
    if (const auto* found = std::find(kMonths, std::end(kMonths), word);
        found != std::end(kMonths)) {
      month = found - kMonths + 1;
    } else if (std::count(kFillers, std::end(kFillers), word) == 0) {
      return std::nullopt;
    }
  }
  if (numbers.size() != (month != 0 ? 2 : 3)) {
    return std::nullopt;
  }
  const bool year_first = numbers[0].size() == 4;
  int year = small_number(year_first ? numbers.front() : numbers.back());
  int day = small_number(year_first ? numbers.back() : numbers.front());
  if (month == 0) {
    month = small_number(numbers[1]);
    if (!year_first && !dotted && order == DateOrder::kMonthFirst) {
      std::swap(day, month);
    }
  }
  year += year < 0 || year > 99 ? 0 : year < 70 ? 2000 : 1900;
  if (year < 0 || month < 1 || month > 12 || day < 1 || day > 31) {
    return std::nullopt;
  }
  const auto date = std::chrono::year(year) / month / day;
  return date.ok()
             ? std::optional(
                   std::chrono::sys_days(date).time_since_epoch().count() *
                   kDay)
             : std::nullopt;
}

struct Column {
  std::vector<std::int64_t> times;
  /// The first cell that could not be read.
  const TimeCell* bad = nullptr;
};

struct Instant {
  std::int64_t microseconds = 0;
  /// Whether it counts from an era, and not from the start of the data.
  bool absolute = false;
};

std::optional<Instant> parse_instant(const TimeCell& cell,
                                     const Numbers& numbers, TimeStyle style) {
  const std::string text = to_lower(cell.text);
  if (const auto number = numbers.parse(text, cell.line)) {
    double seconds = *number * style.unit.value_or(1);
    while (!style.unit && seconds >= kLatestTime) {
      seconds /= 1000;
    }
    return seconds >= 0 && seconds < kLatestTime
               ? std::optional(Instant{std::llround(seconds * kSecond),
                                       seconds > kEarliestUnixTime})
               : std::nullopt;
  }
  const std::size_t colon = text.find(':');
  const std::size_t split = colon == kNotFound || colon == 0
                                ? text.size()
                                : text.find_last_not_of(kDigits, colon - 1) + 1;
  const auto clock = colon == kNotFound
                         ? 0
                         : parse_clock(std::string_view(text).substr(split));
  const auto date =
      split == 0 ? 0 : parse_date(text.substr(0, split), style.order);
  return clock && date ? std::optional(Instant{*clock + *date, split != 0})
                       : std::nullopt;
}

Column parse_column(const std::vector<TimeCell>& cells, const Numbers& numbers,
                    TimeStyle style) {
  Column column;
  std::optional<std::int64_t> origin;
  std::int64_t time = 0;
  for (const TimeCell& cell : cells) {
    if (!cell.text.empty()) {
      const auto instant = parse_instant(cell, numbers, style);
      if (!instant) {
        column.bad = &cell;
        break;
      }
      origin = origin.value_or(instant->absolute ? instant->microseconds : 0);
      // A time of day starts again at midnight.
      if (!instant->absolute && cell.text.find(':') != kNotFound &&
          time - (instant->microseconds - *origin) > kDay / 2) {
        *origin -= kDay;
      }
      time = instant->microseconds - *origin;
    }
    column.times.push_back(time);
  }
  return column;
}

}  // namespace

std::vector<std::uint64_t> parse_times(const std::vector<TimeCell>& cells,
                                       const Numbers& numbers,
                                       TimeStyle style) {
  Column column = parse_column(cells, numbers, style);
  if (style.order == DateOrder::kUnknown) {
    Column other =
        parse_column(cells, numbers, {DateOrder::kMonthFirst, style.unit});
    if (column.bad == nullptr && other.bad == nullptr &&
        column.times != other.times) {
      const TimeCell& cell =
          cells[std::mismatch(column.times.begin(), column.times.end(),
                              other.times.begin())
                    .first -
                column.times.begin()];
      throw UserError::at_line(
          cell.line,
          fmt::format("{} may have the day or the month first; write the year "
                      "first, or give import --dates dmy or mdy",
                      excerpt(cell.text)));
    }
    if (other.times.size() > column.times.size()) {
      column = std::move(other);
    }
  }
  if (column.bad != nullptr) {
    throw UserError::at_line(column.bad->line,
                             excerpt(column.bad->text) + " is not a time");
  }
  const std::int64_t earliest =
      column.times.empty()
          ? 0
          : *std::min_element(column.times.begin(), column.times.end());
  std::vector<std::uint64_t> times;
  times.reserve(column.times.size());
  for (const std::int64_t time : column.times) {
    times.push_back(time - std::min<std::int64_t>(earliest, 0));
  }
  return times;
}

}  // namespace ringside::proxy::recording

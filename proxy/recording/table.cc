#include "proxy/recording/table.h"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "proxy/error.h"
#include "proxy/text.h"

namespace ringside::proxy::recording {
namespace {

/// A space stands for any run of blanks.
constexpr std::string_view kDelimiters = ",;\t| ";
constexpr std::string_view kFormulaStarts = "=+-@'";
constexpr std::size_t kMostTitleLines = 100;

using Lines = std::span<const std::string_view>;

struct Splitter {
  std::vector<Row> rows;
  Row row;
  bool skip_empty = false;

  static void add_cell(void* text, std::size_t size, void* self) {
    auto& splitter = *static_cast<Splitter*>(self);
    const std::string_view cell = trim({static_cast<char*>(text), size});
    if (!cell.empty() || !splitter.skip_empty) {
      splitter.row.cells.emplace_back(cell);
    }
  }

  static void end_row(int /*terminator*/, void* self) {
    auto& splitter = *static_cast<Splitter*>(self);
    auto& cells = splitter.row.cells;
    while (!cells.empty() && cells.back().empty()) {
      cells.pop_back();
    }
    if (!cells.empty()) {
      splitter.rows.push_back(std::move(splitter.row));
    }
    splitter.row = {};
  }
};

/// `lines` start at line `first`. Nothing if they end inside quotes.
std::optional<std::vector<Row>> split(Lines lines, std::size_t first,
                                      char delimiter, std::size_t* open_line) {
  csv_parser parser;
  csv_init(&parser, 0);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser,
                                                                 csv_free);
  csv_set_delim(&parser, delimiter);
  Splitter splitter{.skip_empty = delimiter == ' '};
  for (const std::string_view line : lines) {
    splitter.row.line = splitter.row.line != 0 ? splitter.row.line : first;
    ++first;
    const std::string ended = fmt::format("{}\n", line);
    csv_parse(&parser, ended.data(), ended.size(), Splitter::add_cell,
              Splitter::end_row, &splitter);
    if (trim(line).empty() && parser.entry_pos == 0) {
      splitter.row.line = 0;
    }
  }
  *open_line = splitter.row.line;
  return parser.entry_pos == 0 ? std::optional(std::move(splitter.rows))
                               : std::nullopt;
}

std::optional<std::size_t> numbered(std::string_view name) {
  const auto number =
      name.starts_with('#') ? parse_number(name.substr(1)) : std::nullopt;
  return number > 0U ? std::optional(*number - 1) : std::nullopt;
}

bool starts_with_digit(std::string_view cell) {
  const std::size_t at = cell.find_first_not_of("+-.");
  return at != std::string_view::npos && cell[at] >= '0' && cell[at] <= '9';
}

/// R names its rows in a first column that has no heading.
void align_heading(Table& table) {
  const std::size_t width = table.heading.cells.size();
  const auto named = [&](const Row& row) {
    return row.cells.size() == width + 1 && parse_number(row.cells[0]);
  };
  if (width > 0 && !table.rows.empty() && named(table.rows.front()) &&
      table.rows.front().cells[0] != table.rows.back().cells[0] &&
      std::is_sorted(table.rows.begin(), table.rows.end(),
                     [](const Row& a, const Row& b) {
                       return parse_number(a.cells[0]) <
                              parse_number(b.cells[0]);
                     }) &&
      std::all_of(table.rows.begin(), table.rows.end(), named) &&
      !starts_with_digit(table.heading.cells[0]) &&
      !parse_number(table.rows.front().cells[1])) {
    table.heading.cells.insert(table.heading.cells.begin(), "");
  }
}

/// A spreadsheet's errors, such as #DIV/0!, are none.
bool is_comment(const Row& row) {
  return row.cells[0] == "#" || row.cells[0].starts_with("# ") ||
         (row.cells[0].starts_with('#') && row.cells.size() == 1);
}

void read_rows(Table& table, Lines lines, std::size_t first) {
  std::size_t open_line = 0;
  auto rows =
      split(lines.subspan(first - 1), first, table.delimiter, &open_line);
  if (!rows) {
    throw UserError::at_line(open_line, "a quotation mark is never closed");
  }
  table.rows = std::move(*rows);
  std::erase_if(table.rows, [&](const Row& row) {
    return row.cells == table.heading.cells || is_comment(row);
  });
  align_heading(table);
  const std::size_t width = table.heading.cells.size();
  for (const Row& row : table.rows) {
    if (width > 0 && row.cells.size() > width) {
      throw UserError::at_line(
          row.line,
          fmt::format("{} cells under {} headings; give each column a heading, "
                      "and quote a cell that holds '{}'",
                      row.cells.size(), width, table.delimiter));
    }
  }
}

}  // namespace

std::optional<std::size_t> Table::column(std::string_view name) const {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < heading.cells.size(); ++i) {
    if (to_lower(heading.cells[i]) != to_lower(name)) {
      continue;
    }
    if (found) {
      throw UserError::at_line(
          heading.line, fmt::format("columns #{} and #{} are both named {}",
                                    *found + 1, i + 1, excerpt(name)));
    }
    found = i;
  }
  return found ? found : numbered(name);
}

Table parse_table(std::string_view text,
                  const std::vector<std::string>& columns) {
  const std::vector<std::string_view> lines = split_lines(text);
  const bool headless = std::all_of(columns.begin(), columns.end(), numbered);
  for (std::size_t line = 1; line <= std::min(lines.size(), kMostTitleLines);
       ++line) {
    // Without headings, commas come last, since they may be decimal marks.
    for (const char delimiter : headless ? ";\t|, " : kDelimiters) {
      std::size_t ignored = 0;
      auto rows =
          split(Lines(lines).subspan(line - 1, 1), line, delimiter, &ignored);
      if (!rows || rows->empty()) {
        continue;
      }
      Table table{delimiter, rows->front()};
      if (std::all_of(columns.begin(), columns.end(), [&](const auto& name) {
            const auto cell = table.heading.at(table.column(name));
            return headless ? starts_with_digit(cell) : !cell.empty();
          })) {
        table.heading = headless ? Row() : table.heading;
        read_rows(table, lines, headless ? line : line + 1);
        return table;
      }
    }
  }
  throw UserError(printable(fmt::format(
      "none of the first {} lines has the column{} '{}'", kMostTitleLines,
      columns.size() == 1 ? "" : "s", fmt::join(columns, "', '"))));
}

std::string text_cell(std::string_view text) {
  std::string cell = printable(text);
  if (cell.find_first_of(kFormulaStarts) == 0) {
    cell.insert(0, "'");
  }
  if (cell.find_first_of(",;\t\n\"") == std::string::npos) {
    return cell;
  }
  std::string quoted(2 * cell.size() + 2, '\0');
  quoted.resize(
      csv_write(quoted.data(), quoted.size(), cell.data(), cell.size()));
  return quoted;
}

std::string_view cell_text(std::string_view cell) {
  return cell.substr(cell.starts_with('\'') ? 1 : 0);
}

}  // namespace ringside::proxy::recording

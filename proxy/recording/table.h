#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// CSV as spreadsheets and data loggers write it.

namespace ringside::proxy::recording {

struct Row {
  std::size_t line = 0;
  std::vector<std::string> cells;

  /// Empty for a column that the row, or the table, does not have.
  [[nodiscard]] std::string_view at(std::optional<std::size_t> column) const {
    return column && *column < cells.size() ? std::string_view(cells[*column])
                                            : "";
  }
};

struct Table {
  char delimiter = ',';
  Row heading;
  /// Without blank rows, comments, and repeats of the heading.
  std::vector<Row> rows;

  /// By its heading in either case, or by its number from 1, as in "#3". Throws
  /// UserError if two have that heading.
  [[nodiscard]] std::optional<std::size_t> column(std::string_view name) const;
};

/// Reads clean text. The heading is the first row that has all of `columns`,
/// under any usual delimiter. If those are all numbers, the table starts where
/// they hold digits. Throws UserError.
Table parse_table(std::string_view text,
                  const std::vector<std::string>& columns);

/// A cell that a spreadsheet takes for text, and never for a formula.
std::string text_cell(std::string_view text);
/// Undoes that, for a cell that has been read.
std::string_view cell_text(std::string_view cell);

}  // namespace ringside::proxy::recording

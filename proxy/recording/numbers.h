#pragma once

#include <span>

#include "proxy/recording/table.h"

namespace ringside::proxy::recording {

/// Reads the numbers of one table, whose decimal mark is a point or a comma.
class Numbers {
 public:
  /// Unless `mark` is given, learns it from the cells of these columns.
  Numbers(const Table& table,
          std::span<const std::optional<std::size_t>> columns, char mark = 0);

  /// Decimal with any usual grouping, or hexadecimal after 0x. Nothing if it is
  /// no number. Throws UserError if it can be read in two ways.
  [[nodiscard]] std::optional<double> parse(std::string_view cell,
                                            std::size_t line) const;

  /// Throws UserError unless the cell holds a whole number within the limits.
  [[nodiscard]] std::int64_t whole(std::string_view cell, std::size_t line,
                                   std::int64_t least, std::int64_t most) const;

 private:
  char mark_;
};

}  // namespace ringside::proxy::recording

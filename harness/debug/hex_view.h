#pragma once

#include <map>
#include <set>

#include "harness/debug/client.h"

namespace ringside::debug {

/// One area of the current branch's memory as rows, with empty pages folded.
class HexView {
 public:
  static constexpr std::uint64_t kRowBytes = 16;
  static constexpr std::uint64_t kPage = 4096;

  struct Row {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    bool folded = false;
  };

  struct Byte {
    std::uint8_t value = 0;
    bool changed = false;  ///< Since the last stop.
  };

  explicit HexView(Client& client) : client_(client) {}

  /// Shows the area that holds `address`, and unfolds its page. Throws
  /// UserError, and is then as it was, if that is not memory.
  void open(std::uint64_t address);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] std::size_t row_of(std::uint64_t address) const;
  Byte at(std::uint64_t address);

 private:
  Client& client_;
  std::string name_;
  std::uint64_t start_ = 0;
  std::uint64_t size_ = 0;
  std::vector<Row> rows_;
  std::set<std::uint64_t> unfolded_;
  std::map<std::uint64_t, std::vector<Byte>> pages_;
};

}  // namespace ringside::debug

#pragma once

#include <chrono>
#include <map>
#include <string>

#include "harness/kinds/firmware/search/comparison_log.h"
#include "harness/kinds/firmware/search/frontier.h"
#include "harness/kinds/firmware/search/registers.h"

namespace ringside::firmware {

/// Once a search has stood still for a while, says what keeps it from the most
/// code, and what to put in the target file.
class ObstacleReport {
 public:
  ObstacleReport(Core& core, const Registers& registers,
                 const ComparisonLog& log)
      : core_(core), registers_(registers), log_(log) {}

  /// After a parent's run: which buffers it gave to peripherals.
  void note_buffers();
  void note_gain();
  /// `runs` have found nothing since the last gain.
  void note_no_gain(std::uint64_t runs);

  /// Empty while the search gains, or if little code is left.
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  struct Buffer {
    std::uint32_t address = 0;
    /// The offset of its first word that points to RAM, as a descriptor's does.
    std::optional<std::uint32_t> pointer;
    bool is_blank = false;
    bool was_filled = false;
  };

  [[nodiscard]] std::string name_of(std::uint32_t address) const;
  [[nodiscard]] std::string describe(const Gate& gate) const;
  /// Each of these is empty if the gate is not of its kind.
  [[nodiscard]] std::string as_buffer(const Gate& gate) const;
  [[nodiscard]] std::string as_call(const Gate& gate) const;
  [[nodiscard]] std::string as_comparison(const Gate& gate) const;

  Core& core_;
  const Registers& registers_;
  const ComparisonLog& log_;
  /// By the register that was given each.
  std::map<std::uint32_t, Buffer> buffers_;
  std::chrono::steady_clock::time_point last_gain_ =
      std::chrono::steady_clock::now();
  bool has_looked_ = false;
  std::string text_;
};

}  // namespace ringside::firmware

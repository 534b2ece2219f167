#pragma once

#include <array>
#include <unordered_map>
#include <unordered_set>

#include "harness/kinds/firmware/engine/core.h"
#include "harness/kinds/firmware/search/origins.h"
#include "proxy/firmware/feedback.h"

namespace ringside::firmware {

/// Lists the numbers and strings that a run compares and finds different, so
/// that the mutator can put the wanted one where the input has the other.
class ComparisonLog final : public Tracer {
 public:
  ComparisonLog(Core& core, proxy::firmware::Feedback& feedback)
      : core_(core), feedback_(feedback) {}

  void begin();
  /// Completes the lists in the feedback.
  void end();

  /// Whether the run has compared a byte behind the headers of a frame.
  [[nodiscard]] bool parses_payload() const { return parses_payload_; }

  /// By block: two operands that have differed there.
  std::unordered_map<std::uint32_t, std::array<std::uint32_t, 2>> last_operands;

 private:
  using Comparison = proxy::firmware::Feedback::Comparison;

  struct ByteLoad {
    std::uint32_t address = 0;
    std::uint32_t value = 0;
  };

  /// A site's last few, since what came last is what the firmware is stuck on.
  struct Recent {
    std::array<Comparison, 6> items;
    std::size_t count = 0;
    std::uint32_t block = 0;
  };

  void block(std::uint32_t address) override;
  void compared(std::uint32_t a, std::uint32_t b) override;
  void loaded(std::uint32_t address, unsigned size,
              std::uint32_t value) override;
  void storing(std::uint32_t address, unsigned size,
               std::uint32_t value) override;
  void received(std::uint32_t address, proxy::ByteView message,
                std::size_t size) override;

  [[nodiscard]] std::uint32_t time() const;
  [[nodiscard]] bool is_flash(std::uint32_t address) const;
  bool precedes_table(std::uint32_t block);
  [[nodiscard]] proxy::Bytes text_at(std::uint32_t address) const;
  void compared_bytes(std::uint32_t a, std::uint32_t b);
  void add_texts(std::uint32_t expected, proxy::ByteView found,
                 const Origins::Byte& source = {});

  Core& core_;
  proxy::firmware::Feedback& feedback_;
  Origins origins_;
  bool parses_payload_ = false;
  /// Of the last block or load.
  std::uint32_t time_ = 0;
  std::uint32_t block_ = 0;
  std::uint32_t site_ = 0;
  std::uint32_t link_ = 0;
  std::array<ByteLoad, 4> loads_;
  std::size_t load_count_ = 0;
  /// By site, and by the second operand too where that is a byte.
  std::unordered_map<std::uint64_t, Recent> recent_;
  /// By the address of the expected string: its last few, in the feedback.
  std::unordered_map<std::uint32_t,
                     std::vector<proxy::firmware::Feedback::TextComparison>>
      texts_;
  /// By the block.
  std::unordered_map<std::uint32_t, bool> tables_;
  /// The keys that have been equal in any run.
  std::unordered_set<std::uint64_t> met_;
};

}  // namespace ringside::firmware

#pragma once

#include <bitset>
#include <optional>

#include "proxy/pci/steps.h"

namespace ringside::proxy::pci {

/// Answers one step's DMA reads as they happen. It never changes a byte that
/// the device has already used in that step, so writing all of the answers just
/// before the step, as an export does, has the same effect.
class Answerer {
 public:
  struct Written {
    std::uint64_t address;
    Bytes bytes;
  };

  /// A read that could be answered.
  struct Read {
    std::size_t size;
    /// Among the step's answers. Nothing if RAM was left as it was.
    std::optional<std::size_t> answer;
    std::vector<Written> written;
  };

  /// How much of a read the input could answer. The last: all, and it did.
  enum class Fresh : std::uint8_t { kNothing, kPart, kAll, kAnswered };

  /// `answers` must outlive the step. Reads are kept if `reads` is not null.
  void begin_step(std::span<const Answer> answers, std::vector<Read>* reads);

  /// The device is about to use `ram`, which lies at `address`.
  Fresh on_dma(std::uint64_t address, std::span<std::uint8_t> ram,
               bool only_writes);

 private:
  struct Range {
    std::uint64_t start;
    std::uint64_t end;
  };

  /// Leaves the parts that had not been used before in `fresh_`, in order.
  void touch(Range range);
  std::optional<std::size_t> take_answer(std::size_t size, bool starts_fresh);

  std::span<const Answer> answers_;
  std::bitset<kMaxAnswers> taken_;
  /// In order, and none meets another.
  std::vector<Range> touched_;
  std::vector<Range> fresh_;
  std::vector<Read>* reads_ = nullptr;
};

}  // namespace ringside::proxy::pci

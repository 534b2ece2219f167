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
  /// A read that could be answered.
  struct Read {
    std::uint64_t address;
    std::size_t size;
    /// Among the step's answers. Nothing if RAM was left as it was.
    std::optional<std::size_t> answer;
    Bytes written;
  };

  /// `answers` must outlive the step. Reads are kept if `reads` is not null.
  void begin_step(std::span<const Answer> answers, std::vector<Read>* reads);

  /// The device is about to use `ram`, which lies at `address`. Returns whether
  /// it is a read that the input could answer.
  bool on_dma(std::uint64_t address, std::span<std::uint8_t> ram,
              bool only_writes);

 private:
  struct Range {
    std::uint64_t start;
    std::uint64_t end;
  };

  /// Returns how many bytes from the range's start had not been used before.
  std::uint64_t touch(Range range);
  std::optional<std::size_t> take_answer(std::size_t size);

  std::span<const Answer> answers_;
  std::bitset<kMaxAnswers> taken_;
  std::vector<Range> touched_;
  std::vector<Read>* reads_ = nullptr;
};

}  // namespace ringside::proxy::pci

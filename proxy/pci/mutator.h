#pragma once

#include <optional>

#include "proxy/pci/values.h"

namespace ringside::proxy::pci {

/// Mutates steps with no grammar, from what the target reports: which registers
/// exist, which DMA reads happened, and what the device compared.
class Mutator {
 public:
  /// In afl-fuzz, before it starts the target. Until the target has reported,
  /// the mutator takes it for one function with one BAR.
  void attach();

  /// Leaves the share `keep` of the steps, from the front, as they are.
  Bytes mutate(double keep, ByteView input, ByteView other, Random& random);

 private:
  void take_feedback();
  ByteView choose_subject(ByteView input, Random& random);

  compare::Guide guide_;
  Feedback* feedback_ = nullptr;
  std::optional<Values> values_;
  bool knows_layout_ = false;
  /// Of the current input.
  std::vector<Feedback::Read> reads_;
  /// What afl-fuzz asks for mutations of, and what stands in for it.
  Bytes given_;
  Bytes subject_;
  /// While the guide works on it, a copy of the subject with other answers.
  Bytes coloured_;
  unsigned mutations_ = 0;
};

}  // namespace ringside::proxy::pci

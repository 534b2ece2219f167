#pragma once

#include <optional>

#include "proxy/codec.h"
#include "proxy/pci/focus.h"
#include "proxy/pci/pieces.h"
#include "proxy/pci/sweep.h"

namespace ringside::proxy::pci {

/// Mutates steps with no grammar, from what the target reports: which registers
/// exist, which DMA reads happened, and what the device compared.
class Mutator final : public proxy::Mutator {
 public:
  /// Until the target has reported, it is taken for two functions with every
  /// BAR.
  explicit Mutator(afl::Link link);

  Bytes mutate(const Mutation& mutation) override;
  [[nodiscard]] std::optional<unsigned> worth() const override;

 private:
  void take_feedback();
  void plan_turn(Random& random);
  [[nodiscard]] Bytes with_costly_event(Random& random) const;
  Bytes from_state(Random& random);
  void answer_every_read(Random& random);

  compare::InputToState input_to_state_;
  Feedback* feedback_;
  States states_;
  Focus focus_;
  Sweep sweep_;
  std::optional<Values> values_;
  bool knows_layout_ = false;
  /// Of the current input.
  std::vector<Feedback::Read> reads_;
  /// What afl-fuzz asks for mutations of, and what stands in for it.
  Bytes given_;
  Bytes subject_;
  Pieces pieces_;
  /// Of this turn: for the focus and the comparisons, and the random ones.
  unsigned trials_ = 0;
  unsigned mutations_ = 0;
  unsigned worth_ = 0;
  std::uint64_t all_mutations_ = 0;
  /// How many turns in a row were an entry's first.
  unsigned first_turns_ = 0;
};

}  // namespace ringside::proxy::pci

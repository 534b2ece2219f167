#pragma once

#include "proxy/firmware/solver.h"

namespace ringside::proxy::firmware {

/// Makes children of one parent. They come in batches that leave the input
/// alone up to one moment, so that a checkpoint there serves them all.
class Havoc {
 public:
  explicit Havoc(Parent parent) : parent_(std::move(parent)) {}

  [[nodiscard]] const Parent& parent() const { return parent_; }
  /// `other` is a second input to take parts from, and may be empty.
  Streams child(ByteView other, const Solver& solver, Random& random);

 private:
  void choose_cut(Random& random);
  std::size_t choose_stream(Random& random) const;
  void mutate_stream(Streams& child, std::size_t index, const Streams& donor,
                     const Solver& solver, Random& random) const;
  void mutate_status(Bytes& bytes, std::size_t index, Random& random) const;
  void mutate_setting(Streams& child, Random& random) const;

  Parent parent_;
  unsigned batch_left_ = 0;
  std::size_t cut_ = 0;
  /// Of each stream, at the cut.
  std::vector<std::size_t> offsets_;
  /// The streams that are read after the cut, each as often as it is worth.
  std::vector<std::uint16_t> choices_;
};

}  // namespace ringside::proxy::firmware

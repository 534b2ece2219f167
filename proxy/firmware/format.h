#pragma once

#include "proxy/firmware/mutator.h"
#include "proxy/input_format.h"

namespace ringside::proxy::firmware {

/// Inputs of firmware on the generic machine: a stream a register.
class Format final : public InputFormat {
 public:
  [[nodiscard]] Bytes read(ByteView file) const override;
  [[nodiscard]] std::string to_text(ByteView input) const override;
  [[nodiscard]] Bytes empty_input() const override { return encode({}); }
  void prepare_to_mutate() override { mutator_.listen_to(Feedback::create()); }
  [[nodiscard]] Bytes mutate(ByteView input, ByteView other,
                             Random& random) const override {
    return mutator_.next(input, other, random);
  }
  [[nodiscard]] std::size_t cost(ByteView input) const override;
  /// They would shift the streams, and damage the name of the model.
  [[nodiscard]] bool suits_byte_mutations() const override { return false; }
  [[nodiscard]] std::optional<Bytes> simpler(ByteView input, std::size_t index,
                                             Effort effort) const override;

 private:
  mutable Mutator mutator_;
};

/// Inputs of firmware on a board: plain bytes, for its serial port.
class SerialFormat final : public InputFormat {
 public:
  [[nodiscard]] Bytes read(ByteView file) const override;
  [[nodiscard]] std::string to_text(ByteView input) const override;
  /// afl-fuzz passes over a file with nothing in it.
  [[nodiscard]] Bytes empty_input() const override { return {'\r'}; }
  [[nodiscard]] Bytes mutate(ByteView input, ByteView other,
                             Random& random) const override {
    return mutate_after(0, input, other, random);
  }
  [[nodiscard]] Bytes mutate_after(double keep, ByteView input, ByteView other,
                                   Random& random) const override;
  /// They would change the prefixes that checkpoints are kept for.
  [[nodiscard]] bool suits_byte_mutations() const override { return false; }
  [[nodiscard]] std::optional<Bytes> simpler(ByteView input, std::size_t index,
                                             Effort effort) const override;
};

}  // namespace ringside::proxy::firmware

#pragma once

#include "proxy/compare/guide.h"
#include "proxy/input_format.h"
#include "proxy/qtest/binary.h"

namespace ringside::proxy::qtest {

/// Inputs that are lists of qtest commands.
class Format final : public InputFormat {
 public:
  /// Accepts the stored form, a bare list of commands, or a whole report, whose
  /// QEMU options it passes over.
  [[nodiscard]] Bytes read(ByteView file) const override;
  [[nodiscard]] std::string to_text(ByteView input) const override;
  [[nodiscard]] Bytes empty_input() const override;
  void prepare_to_mutate() override { guide_.attach(); }
  [[nodiscard]] Bytes mutate(ByteView input, ByteView other,
                             Random& random) const override;
  [[nodiscard]] std::optional<Bytes> simpler(ByteView input, std::size_t index,
                                             Effort effort) const override;

 private:
  mutable compare::Guide guide_;
};

}  // namespace ringside::proxy::qtest

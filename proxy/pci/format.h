#pragma once

#include "proxy/pci/mutator.h"
#include "proxy/step_codec.h"

namespace ringside::proxy::pci {

inline constexpr const char* kFormatName = "pci";

/// Inputs for any PCI device.
class Format final : public StepCodecOf<Steps, kMaxSteps> {
 public:
  /// Accepts the stored form or its text.
  [[nodiscard]] Bytes read(ByteView file) const override;
  [[nodiscard]] std::string to_text(ByteView input) const override;
  [[nodiscard]] std::string header() const override {
    return "ringside pci " + std::to_string(kVersion) + '\n';
  }
  [[nodiscard]] std::unique_ptr<proxy::Mutator> mutator(
      afl::Link link) const override;
  [[nodiscard]] bool suits_byte_mutations() const override { return false; }
  [[nodiscard]] std::optional<Bytes> simpler(ByteView input, std::size_t index,
                                             Effort effort) const override;

 private:
  [[nodiscard]] Steps steps_of(ByteView input) const override {
    return decode(input);
  }
  [[nodiscard]] Bytes input_of(const Steps& steps) const override {
    return encode(steps);
  }
};

}  // namespace ringside::proxy::pci

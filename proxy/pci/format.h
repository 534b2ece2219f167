#pragma once

#include "proxy/input_format.h"
#include "proxy/pci/mutator.h"

namespace ringside::proxy::pci {

inline constexpr const char* kFormatName = "pci";

/// Inputs for any PCI device.
class Format final : public InputFormat {
 public:
  /// Accepts the stored form or its text.
  [[nodiscard]] Bytes read(ByteView file) const override;
  [[nodiscard]] std::string to_text(ByteView input) const override;
  [[nodiscard]] Bytes empty_input() const override { return encode({}); }
  void prepare_to_mutate() override { mutator_.attach(); }
  [[nodiscard]] Bytes mutate(ByteView input, ByteView other,
                             Random& random) const override;
  [[nodiscard]] Bytes mutate_after(double keep, ByteView input, ByteView other,
                                   Random& random) const override;
  [[nodiscard]] std::size_t cost(ByteView input) const override;
  [[nodiscard]] bool suits_byte_mutations() const override { return false; }
  [[nodiscard]] std::optional<Bytes> simpler(ByteView input, std::size_t index,
                                             Effort effort) const override;

 private:
  mutable Mutator mutator_;
};

}  // namespace ringside::proxy::pci

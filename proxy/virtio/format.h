#pragma once

#include <optional>

#include "proxy/step_codec.h"
#include "proxy/virtio/binary.h"
#include "proxy/virtio/device.h"
#include "proxy/virtio/steps.h"

namespace ringside::proxy::virtio {

/// Inputs of a virtio device: stored steps, scripts, and descriptor dumps.
class Format final : public StepCodecOf<Steps, kMaxSteps> {
 public:
  explicit Format(const Device& device) : device_(device) {}

  [[nodiscard]] Bytes read(ByteView file) const override;
  [[nodiscard]] Bytes read_dump(ByteView file) const override;
  [[nodiscard]] std::string to_text(ByteView input) const override;
  [[nodiscard]] std::string header() const override {
    return "ringside virtio " + std::to_string(kVersion) + '\n';
  }
  [[nodiscard]] std::unique_ptr<proxy::Mutator> mutator(
      afl::Link link) const override;
  [[nodiscard]] bool suits_byte_mutations() const override { return false; }
  [[nodiscard]] std::size_t cost(ByteView input) const override;
  [[nodiscard]] std::optional<Bytes> simpler(ByteView input, std::size_t index,
                                             Effort effort) const override;

 private:
  [[nodiscard]] Steps steps_of(ByteView input) const override {
    return decode(input);
  }
  [[nodiscard]] Bytes input_of(const Steps& steps) const override {
    return encode(steps);
  }

  const Device& device_;
};

/// What a dump means: its bytes over queue 0's table, and descriptor 0 offered.
Steps dump_steps(Bytes table);

}  // namespace ringside::proxy::virtio

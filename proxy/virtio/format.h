#pragma once

#include <optional>

#include "proxy/compare/guide.h"
#include "proxy/input_format.h"
#include "proxy/virtio/device.h"
#include "proxy/virtio/steps.h"

namespace ringside::proxy::virtio {

/// Inputs of a virtio device: stored steps, scripts, and descriptor dumps.
class Format final : public InputFormat {
 public:
  explicit Format(const Device& device) : device_(device) {}

  [[nodiscard]] Bytes read(ByteView file) const override;
  [[nodiscard]] std::string to_text(ByteView input) const override;
  [[nodiscard]] Bytes empty_input() const override;
  void prepare_to_mutate() override { guide_.attach(); }
  [[nodiscard]] Bytes mutate_after(double keep, ByteView input, ByteView other,
                                   Random& random) const override;
  [[nodiscard]] Bytes mutate(ByteView input, ByteView other,
                             Random& random) const override;
  [[nodiscard]] std::size_t cost(ByteView input) const override;
  [[nodiscard]] std::optional<Bytes> simpler(ByteView input, std::size_t index,
                                             Effort effort) const override;

 private:
  const Device& device_;
  mutable compare::Guide guide_;
};

/// The stored form of a descriptor dump, whether binary or hex text, whatever
/// else the file may look like. Throws UserError.
Bytes read_dump(ByteView file);

/// What a dump means: its bytes over queue 0's table, and descriptor 0 offered.
Steps dump_steps(Bytes table);

}  // namespace ringside::proxy::virtio

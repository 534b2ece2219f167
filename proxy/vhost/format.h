#pragma once

#include <memory>

#include "proxy/vhost/device_types.h"
#include "proxy/vhost/steps.h"
#include "proxy/virtio/format.h"

namespace ringside::proxy::vhost {

/// Inputs of a vhost-user backend: all that a virtio device takes, and those
/// with control messages or a history.
class Format final : public InputFormat {
 public:
  /// With `control`, mutation adds messages.
  Format(virtio::Device device, bool control)
      : device_(std::move(device)), control_(control) {}

  [[nodiscard]] Bytes read(ByteView file) const override;
  [[nodiscard]] std::string to_text(ByteView input) const override;
  [[nodiscard]] Bytes empty_input() const override;
  [[nodiscard]] Bytes mutate(ByteView input, ByteView other,
                             Random& random) const override;
  [[nodiscard]] std::size_t cost(ByteView input) const override;
  [[nodiscard]] bool suits_byte_mutations() const override { return false; }
  [[nodiscard]] std::optional<Bytes> simpler(ByteView input, std::size_t index,
                                             Effort effort) const override;

 private:
  virtio::Device device_;
  bool control_;
  virtio::Format guest_{device_};
};

/// The name by which `make_format` gives that format.
std::string format_name(const DeviceType& type, unsigned queues, bool control);

/// Null for a name of any other kind.
std::unique_ptr<InputFormat> make_format(std::string_view name);

}  // namespace ringside::proxy::vhost

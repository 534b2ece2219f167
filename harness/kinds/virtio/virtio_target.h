#pragma once

#include <string>
#include <vector>

#include "harness/kinds/virtio/chain_log.h"
#include "harness/kinds/virtio/virtio_backends.h"
#include "harness/qemu/stepped_target.h"
#include "proxy/virtio/device.h"
#include "proxy/virtio/driver.h"

namespace ringside::virtio {

/// The command line of the machine around a device, without firmware or qtest.
std::vector<std::string> machine_arguments(const proxy::virtio::Device& device);

/// One of QEMU's virtio devices, brought up as a driver would.
class VirtioTarget final : public qemu::SteppedTarget {
 public:
  VirtioTarget(const proxy::virtio::Device& device, const std::string& flavour);

  target::Execution explain(proxy::ByteView input,
                            target::Patience patience) override;
  [[nodiscard]] bool did_work() const override {
    return driver_.state().completed != 0;
  }
  proxy::virtio::Driver& driver() { return driver_; }

 private:
  std::size_t decode(proxy::ByteView input, Boundaries* boundaries) override;
  void apply(std::size_t step) override;
  [[nodiscard]] std::string describe(std::size_t step,
                                     std::size_t number) const override;
  void transcribe_step(std::size_t step,
                       proxy::qtest::Commands& commands) override;
  void explain_step(std::size_t step, target::Execution& execution) override;
  target::Checkpoint save_driver() override;
  void restore_driver(const target::Checkpoint& saved) override;

  const proxy::virtio::Device& device_;
  VirtioBackends backends_;
  proxy::virtio::Driver driver_;
  proxy::virtio::Steps steps_;
  /// Of the input that is being explained.
  std::optional<ChainLog> log_;
};

}  // namespace ringside::virtio

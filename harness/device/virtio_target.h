#pragma once

#include <string>
#include <vector>

#include "harness/device/qemu_target.h"
#include "harness/device/virtio_backends.h"
#include "proxy/virtio/device.h"
#include "proxy/virtio/driver.h"

namespace ringside::device {

/// The command line of the machine around a device, without firmware or qtest.
std::vector<std::string> machine_arguments(const proxy::virtio::Device& device);

/// The same machine from what any QEMU has. Its disks read as zeros, and its
/// network and character devices lead nowhere.
std::vector<std::string> plain_arguments(const proxy::virtio::Device& device);

/// One of QEMU's virtio devices, brought up as a driver would.
class VirtioTarget final : public QemuTarget, private target::Checkpoints {
 public:
  VirtioTarget(const proxy::virtio::Device& device, const std::string& flavour);

  void reset() override { restore(start_); }
  target::Outcome run(proxy::ByteView input,
                      target::Patience patience) override;
  target::Execution explain(proxy::ByteView input,
                            target::Patience patience) override;
  [[nodiscard]] bool did_work() const override {
    return driver_.state().completed != 0;
  }
  std::optional<proxy::Bytes> record_qtest(proxy::ByteView input) override;
  target::Checkpoints* checkpoints() override { return this; }

 private:
  struct Saved {
    snapshot::Memory::Checkpoint memory;
    proxy::virtio::Driver::State driver;
  };

  target::Checkpoint checkpoint() override;
  void restore(const target::Checkpoint& checkpoint) override;

  const proxy::virtio::Device& device_;
  VirtioBackends backends_;
  proxy::virtio::Driver driver_;
  target::Checkpoint start_;
  /// What brought the device up.
  proxy::qtest::Commands setup_;
};

}  // namespace ringside::device

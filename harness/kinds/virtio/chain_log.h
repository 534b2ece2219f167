#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/target/execution.h"
#include "proxy/virtio/driver.h"

namespace ringside::virtio {

std::vector<target::DescriptorReport> reports_of(
    const std::vector<proxy::virtio::FoundDescriptor>& chain);

using IsRam = std::function<bool(std::uint64_t address, std::uint64_t size)>;

/// How a chain is malformed; empty if it is not.
std::string find_flaw(const std::vector<target::DescriptorReport>& descriptors,
                      const proxy::virtio::Ring::Setup& ring,
                      const IsRam& is_ram);
/// The same in our own machine.
std::string find_flaw(const std::vector<target::DescriptorReport>& descriptors,
                      const proxy::virtio::Ring::Setup& ring,
                      const proxy::Platform& platform);

/// Writes into an Execution what became of each chain.
class ChainLog final : public proxy::virtio::Observer {
 public:
  ChainLog(proxy::Bus& bus, const proxy::virtio::Device& device,
           target::Execution& execution)
      : bus_(bus), device_(device), execution_(execution) {}

  /// Steps count from 1.
  void begin_step(std::uint32_t step) { step_ = step; }

  /// Gives `fate` to the chain that the device was most likely working on.
  void blame(const std::string& fate);
  /// Gives `fate` to every chain that is still out.
  void close_all(const std::string& fate);

  void offered(unsigned queue, const proxy::virtio::Ring& ring,
               proxy::virtio::Ring::Handle chain) override;
  void used(unsigned queue, proxy::virtio::UsedElement element) override;
  void restarted(unsigned queue) override;
  void register_read(std::uint32_t value) override;

 private:
  std::string describe_reply(target::ChainReport& chain, std::uint32_t length);

  proxy::Bus& bus_;
  const proxy::virtio::Device& device_;
  target::Execution& execution_;
  std::uint32_t step_ = 0;
};

}  // namespace ringside::virtio

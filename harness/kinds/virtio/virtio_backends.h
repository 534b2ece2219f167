#pragma once

#include <string>

#include "harness/qemu/machine.h"
#include "harness/qemu/monitor_command.h"
#include "libqemu_backends.h"
#include "proxy/virtio/driver.h"

namespace ringside::virtio {

using qemu::MonitorCommand;

/// What a host step with the action kMonitor stands for.
inline std::vector<MonitorCommand> monitor_commands(
    const proxy::virtio::Device& device, const proxy::virtio::Host& step) {
  std::vector<MonitorCommand> commands;
  if (device.monitor.empty()) {
    return commands;
  }
  for (const std::string& command :
       device.monitor[step.index % device.monitor.size()]) {
    const std::size_t space = command.find(' ');
    std::string arguments =
        space == command.npos ? "{}" : command.substr(space);
    for (std::size_t at = 0; (at = arguments.find('$')) != arguments.npos;) {
      arguments.replace(at, 1, std::to_string(step.value));
    }
    commands.push_back({command.substr(0, space), arguments});
  }
  return commands;
}

/// Plays host steps on the inert backends of a QEMU in this process.
class VirtioBackends final : public proxy::virtio::Backends {
 public:
  VirtioBackends(qemu::Machine& machine, const proxy::virtio::Device& device)
      : machine_(machine),
        qemu_(*machine.library().backends),
        device_(device) {}

  void act(const proxy::virtio::Host& step) override {
    using enum proxy::virtio::Host::Action;
    if (step.action == kMonitor) {
      run_in(machine_, monitor_commands(device_, step));
    } else if (step.action == kReceive) {
      machine_.call([&] {
        qemu_.receive(step.index, step.value, step.data.data(),
                      step.data.size());
      });
    } else {
      const auto action = step.action == kLink    ? qemu_.link
                          : step.action == kStall ? qemu_.stall
                                                  : qemu_.fail;
      machine_.call([&] { action(step.index, step.value); });
    }
  }

 private:
  qemu::Machine& machine_;
  const LibqemuBackends& qemu_;
  const proxy::virtio::Device& device_;
};

}  // namespace ringside::virtio

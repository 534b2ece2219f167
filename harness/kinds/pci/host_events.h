#pragma once

#include <vector>

#include "harness/qemu/monitor_command.h"
#include "proxy/pci/steps.h"

namespace ringside::pci {

/// What the monitor does for an event, on a machine with these options. That is
/// nothing if the machine lacks the drive or the device.
std::vector<qemu::MonitorCommand> commands_for(
    proxy::pci::HostEvent event, const std::vector<std::string>& arguments);

/// Whether the mutator should use an event that has left `coverage` behind.
bool is_of_use(proxy::pci::HostEvent event,
               const std::vector<std::string>& arguments,
               proxy::ByteView coverage);

}  // namespace ringside::pci

#pragma once

#include <span>
#include <string>

#include "proxy/pci/driver.h"

// Registers that no BAR leads to: those of ISA and system-bus devices, and a
// PCI device's legacy ports.

namespace ringside::proxy::pci {

/// A stretch of memory or of ports that one device answers for.
struct Region {
  Bar place;
  /// Of the device, in QEMU's object model. Empty if it belongs to none.
  std::string type;
  std::string path;
};

/// The routing id in a selector such as "pci:1f.0". Nothing for another kind.
std::optional<std::uint16_t> function_in(std::string_view selector);

/// Adds functions that have regions in place of BARs. A selector is a glob of
/// types, or an address in memory, or `port:` and a port, which stand for the
/// device that answers there. With none, they are the devices of `-device`.
/// Throws UserError for one that selects nothing, or too much.
void add_regions(Layout& layout, std::span<const Region> regions,
                 std::span<const std::string> selectors);

}  // namespace ringside::proxy::pci

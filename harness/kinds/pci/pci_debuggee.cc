#include "harness/kinds/pci/pci_debuggee.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/error.h"

namespace ringside::pci {
namespace {

using debug::Area;
using debug::Register;

struct HeaderField {
  const char* name;
  std::uint32_t offset;
  std::uint8_t size;
};

/// PCI Local Bus 3.0, 6.1.
constexpr HeaderField kHeader[] = {
    {"vendor", 0x00, 2}, {"device", 0x02, 2},     {"command", 0x04, 2},
    {"status", 0x06, 2}, {"cache_line", 0x0c, 1}, {"bar0", 0x10, 4},
    {"bar1", 0x14, 4},   {"bar2", 0x18, 4},       {"bar3", 0x1c, 4},
    {"bar4", 0x20, 4},   {"bar5", 0x24, 4},       {"interrupt_line", 0x3c, 1},
};

proxy::pci::Step access_to(const HeaderField& field, proxy::pci::Action action,
                           std::uint64_t value = 0) {
  return {action,
          {0, proxy::pci::kConfig, field.offset},
          field.size,
          value & ((std::uint64_t{1} << 8 * field.size) - 1)};
}

}  // namespace

std::vector<Area> PciDebuggee::areas() {
  std::vector<Area> found = DeviceDebuggee::areas();
  for (unsigned function = 0; function < layout_.count; ++function) {
    for (unsigned i = 0; i < proxy::pci::kBarCount; ++i) {
      if (const proxy::pci::Bar& bar = layout_.functions[function].bars[i];
          bar.size != 0 && !bar.is_ports) {
        found.push_back({bar.address, bar.size, "rw-",
                         fmt::format("bar{} of function {}", i, function),
                         false});
      }
    }
  }
  std::ranges::sort(found, {}, &Area::start);
  return found;
}

std::vector<Register> PciDebuggee::registers() {
  std::vector<Register> found;
  if (!failed() && layout_.functions[0].is_pci) {
    // Even a read moves the host bridge's address register.
    const target::Checkpoint before = checkpoint();

    for (const HeaderField& field : kHeader) {
      found.push_back(
          {field.name,
           proxy::pci::apply(access_to(field, proxy::pci::Action::kRead),
                             layout_, qemu_->bus())});
    }
    restore(before);
  }
  return found;
}

void PciDebuggee::set_register(const std::string& name, std::uint64_t value) {
  const HeaderField* field =
      std::ranges::find(kHeader, name, &HeaderField::name);
  interpose(proxy::pci::encode(
      {access_to(*field, proxy::pci::Action::kWrite, value)}));
}

proxy::Bytes PciDebuggee::step_that_writes(std::uint64_t address,
                                           proxy::ByteView bytes) {
  address -= value_of(layout_.ram);
  if (address > proxy::pci::kLowRamSize ||
      address + bytes.size() > proxy::pci::kLowRamSize ||
      bytes.size() > proxy::pci::kMaxDataSize) {
    throw proxy::UserError(fmt::format(
        "a step can write up to {} bytes, in the first {:#x} of RAM",
        proxy::pci::kMaxDataSize, proxy::pci::kLowRamSize));
  }
  return proxy::pci::encode({{.action = proxy::pci::Action::kMemory,
                              .value = address,
                              .data = proxy::to_bytes(bytes)}});
}

}  // namespace ringside::pci

#include "proxy/pci/driver.h"

#include <fmt/core.h>

#include <algorithm>

#include "proxy/error.h"
#include "proxy/platform/pci_config.h"
#include "proxy/qtest/recorder.h"

// Registers are those of the PCI Local Bus Specification 3.0, section 6.1, and
// the PCI-to-PCI Bridge Architecture Specification 1.2, section 3.2.

namespace ringside::proxy::pci {
namespace {

constexpr unsigned kCommand = 0x04;
constexpr unsigned kClass = 0x0a;
constexpr unsigned kHeaderType = 0x0e;
constexpr unsigned kFirstBar = 0x10;
constexpr unsigned kBusNumbers = 0x18;
constexpr unsigned kPortWindow = 0x1c;
constexpr unsigned kMemoryWindow = 0x20;
constexpr unsigned kPrefetchWindow = 0x24;
constexpr unsigned kDecodeAndMaster = 7;

constexpr unsigned kIsaBridgeClass = 0x0601;
constexpr unsigned kUsbClass = 0x0c03;
constexpr unsigned kStorageBaseClass = 0x01;

/// Q35's host bridge, and its register that maps configuration space.
constexpr std::uint32_t kQ35Bridge = 0x29c0'8086;
constexpr unsigned kExpressBar = 0x60;

/// The part of an address space that is still free.
struct Room {
  std::uint64_t next;
  std::uint64_t end;

  std::uint64_t align(std::uint64_t size) {
    return next = (next + size - 1) / size * size;
  }

  std::uint64_t take(std::uint64_t size) {
    if (align(size) > end || size > end - next) {
      throw UserError(fmt::format("no room for a BAR of {:#x} bytes", size));
    }
    return (next += size) - size;
  }
};

class Enumerator {
 public:
  Enumerator(Bus& bus, qtest::Commands& writes) : bus_(bus), writes_(writes) {}

  Layout run(std::span<const std::uint16_t> ids) {
    Layout layout{.config_size = platform_.has_config_ports
                                     ? kPlainConfigSize
                                     : kExpressConfigSize,
                  .ram = platform_.ram};
    if (!platform_.has_pci()) {
      return layout;
    }
    if (read(0, 0, 4) == kQ35Bridge) {
      write(0, kExpressBar, 4, value_of(platform_.ecam) | 1);
      layout.config_size = kExpressConfigSize;
    }
    scan(0);
    for (const std::uint16_t id : ids) {
      if (!exists(id)) {
        throw UserError(fmt::format("the machine has no PCI function {:x}.{}",
                                    id >> 3, id % 8));
      }
      if (std::ranges::count(added_, id, &Function::id) == 0) {
        added_.push_back(enable(id));
      }
    }
    if (added_.empty()) {
      std::transform(chipset_.begin(), chipset_.end(),
                     std::back_inserter(added_),
                     [this](std::uint16_t id) { return enable(id); });
    }
    if (added_.size() > kMaxFunctions) {
      throw UserError(fmt::format("the limit is {} PCI functions, not {}",
                                  kMaxFunctions, added_.size()));
    }
    std::copy(added_.begin(), added_.end(), layout.functions.begin());
    layout.count = added_.size();
    return layout;
  }

 private:
  std::uint32_t read(std::uint16_t id, unsigned offset, unsigned size) {
    return ConfigRegister{id, offset}.read(bus_, size);
  }

  void write(std::uint16_t id, unsigned offset, unsigned size,
             std::uint32_t value) {
    qtest::Recorder recorder(bus_, 0);
    ConfigRegister{id, offset}.write(recorder, size, value);
    writes_.insert(writes_.end(), recorder.commands().begin(),
                   recorder.commands().end());
  }

  bool exists(std::uint16_t id) { return read(id, 0, 2) != 0xffff; }

  void scan(unsigned bus) {
    for (unsigned slot = bus << 8; slot < (bus + 1) << 8; slot += 8) {
      if (!exists(slot)) {
        continue;
      }
      const bool chipset =
          bus == 0 && (slot == 0 || read(slot, kClass, 2) == kIsaBridgeClass);
      for (unsigned id = slot; id < slot + 8; ++id) {
        if (exists(id)) {
          visit(id, chipset);
        }
      }
    }
  }

  void visit(std::uint16_t id, bool chipset) {
    const unsigned kind = read(id, kClass, 2);
    if (read(id, kHeaderType, 1) % 0x80 == 1) {
      open_bridge(id);
    } else if (!chipset) {
      added_.push_back(enable(id));
    } else if (kind >> 8 == kStorageBaseClass || kind == kUsbClass) {
      chipset_.push_back(id);
    }
  }

  void open_bridge(std::uint16_t id) {
    constexpr std::uint64_t kPortUnit = 0x1000;
    constexpr std::uint64_t kMemoryUnit = 0x10'0000;
    const unsigned behind = ++last_bus_;
    const std::uint64_t ports = ports_.align(kPortUnit);
    const std::uint64_t memory = memory_.align(kMemoryUnit);
    write(id, kBusNumbers, 4, id >> 8 | behind << 8 | 0xff << 16);
    scan(behind);
    write(id, kBusNumbers, 4, id >> 8 | behind << 8 | last_bus_ << 16);
    write(id, kPortWindow, 2,
          ports >> 8 | ((ports_.align(kPortUnit) - 1) & 0xf000));
    write(id, kMemoryWindow, 4,
          memory >> 16 | ((memory_.align(kMemoryUnit) - 1) & 0xfff0'0000));
    write(id, kPrefetchWindow, 4,
          0xfff0);  // Closed: its base is above its end.
    write(id, kCommand, 2, kDecodeAndMaster);
  }

  Function enable(std::uint16_t id) {
    const std::uint32_t identity = read(id, 0, 4);
    Function function{id, static_cast<std::uint16_t>(identity),
                      static_cast<std::uint16_t>(identity >> 16)};
    for (unsigned index = 0; index < kBarCount; ++index) {
      const unsigned offset = kFirstBar + 4 * index;
      ConfigRegister{id, offset}.write(bus_, 4, UINT32_MAX);
      const std::uint32_t mask = read(id, offset, 4);
      if (mask == 0) {
        continue;
      }
      Bar& bar = function.bars[index];
      bar.is_ports = (mask & 1) != 0;
      const std::uint64_t bits = mask & (bar.is_ports ? ~3U : ~15U);
      bar.size = std::uint64_t{1} << std::countr_zero(bits | 1ULL << 32);
      bar.address = (bar.is_ports ? ports_ : memory_).take(bar.size);
      write(id, offset, 4, bar.address);
      if (bar.is_ports && !platform_.is_pc()) {
        bar = {value_of(platform_.ports_in_memory) + bar.address, bar.size};
      }
      index += (mask & 7) == 4 ? 1 : 0;  // The upper half of 64 bits stays 0.
    }
    write(id, kCommand, 2, kDecodeAndMaster);
    return function;
  }

  Bus& bus_;
  qtest::Commands& writes_;
  const Platform& platform_ = bus_.platform();
  Room ports_{platform_.pci_ports.start, platform_.pci_ports.end};
  Room memory_{platform_.pci_memory.start, platform_.pci_memory.end};
  unsigned last_bus_ = 0;
  std::vector<Function> added_;
  std::vector<std::uint16_t> chipset_;
};

std::uint64_t access_ports(const Step& step, std::uint16_t port, Bus& bus) {
  const unsigned size = std::min<unsigned>(step.size, 4);
  if (step.action == Action::kRead) {
    return bus.port_in(port, size);
  }
  bus.port_out(port, size, step.value);
  return 0;
}

std::uint64_t access_memory(const Step& step, GuestAddress address, Bus& bus) {
  std::array<std::uint8_t, 8> bytes{};
  if (step.action == Action::kRead) {
    bus.read(address, std::span(bytes).first(step.size));
  } else {
    bus.write(address, bytes_of(step.value).first(step.size));
  }
  return load_le(bytes);
}

std::uint64_t access(Step step, const Layout& layout, Bus& bus) {
  const std::uint64_t size = layout.size_of(step.at);
  if (size == 0) {
    return 0;
  }
  const Function& function = layout.functions[step.at.function];
  const std::uint64_t offset = step.at.offset % size;
  // An access stops short of whatever lies next.
  step.size = std::bit_floor(std::min<std::uint64_t>(
      step.size, step.at.space == kConfig ? 4 - offset % 4 : size - offset));
  if (step.at.space != kConfig) {
    const Bar& bar = function.bars[step.at.space];
    return bar.is_ports
               ? access_ports(step, bar.address + offset, bus)
               : access_memory(step, GuestAddress{bar.address + offset}, bus);
  }
  const ConfigRegister at{function.id, static_cast<unsigned>(offset)};
  if (step.action == Action::kRead) {
    return at.read(bus, step.size);
  }
  at.write(bus, step.size, step.value);
  return 0;
}

}  // namespace

std::uint64_t Layout::size_of(Register at) const {
  return at.function >= count  ? 0
         : at.space != kConfig ? functions[at.function].bars[at.space].size
         : functions[at.function].is_pci ? config_size
                                         : 0;
}

Layout set_up(Bus& bus, qtest::Commands& writes,
              std::span<const std::uint16_t> ids) {
  return Enumerator(bus, writes).run(ids);
}

std::uint64_t apply(const Step& step, const Layout& layout, Bus& bus) {
  if (step.is_access()) {
    return access({step.action, step.at, step.size, step.value}, layout, bus);
  }
  if (step.action == Action::kWait && step.value != 0) {
    bus.advance_clock(static_cast<std::int64_t>(step.value));
  } else if (step.action == Action::kMemory &&
             step.value + step.data.size() <= kLowRamSize) {
    bus.write(layout.ram + step.value, step.data);
  }
  return 0;
}

}  // namespace ringside::proxy::pci

#pragma once

#include <cstdint>
#include <string_view>

namespace ringside::proxy {

/// A guest-physical address. Never dereferenced on the host.
enum class GuestAddress : std::uint64_t {};

constexpr std::uint64_t value_of(GuestAddress address) {
  return static_cast<std::uint64_t>(address);
}

constexpr GuestAddress operator+(GuestAddress address, std::uint64_t offset) {
  return GuestAddress{value_of(address) + offset};
}

/// The part of an address space that devices' registers may be put in.
struct Window {
  std::uint64_t start;
  std::uint64_t end;
};

/// A machine that QEMU's devices are put on. Stored inputs hold addresses, so
/// the figures of a released row cannot change.
struct Platform {
  /// The flavour of QEMU that has it, without traits.
  std::string_view flavour;
  /// For -machine, and then the properties that leave out all that a PCI target
  /// can do without: what has timers, or slows a change of the memory map.
  std::string_view machine;
  std::string_view lean;
  /// For -L. A PC wants its BIOS, even one that never runs.
  std::string_view firmware_folder;

  GuestAddress ram;
  /// Where a device's write is an interrupt message.
  GuestAddress messages;
  /// The first virtio MMIO transport.
  GuestAddress virtio_mmio;

  /// Whether a PC's two ports reach PCI's first 256 bytes of configuration.
  /// All of it lies at `ecam`.
  bool has_config_ports;
  GuestAddress ecam;
  /// Where PCI's ports lie in memory, on a machine that has no ports.
  GuestAddress ports_in_memory;
  Window pci_ports;
  Window pci_memory;

  [[nodiscard]] constexpr bool has_pci() const { return pci_memory.end != 0; }
  [[nodiscard]] constexpr bool is_pc() const {
    return flavour.starts_with("x86_64");
  }
};

inline constexpr Platform kQ35{
    .flavour = "x86_64",
    .machine = "q35",
    .lean = "smbus=off,i8042=off,pit=off,hpet=off,vmport=off,smm=off",
    .firmware_folder = "/usr/share/seabios",
    .messages = GuestAddress{0xfee0'0000},
    .has_config_ports = true,
    .ecam = GuestAddress{0xb000'0000},
    .pci_ports = {0x6000, 0xa000},
    .pci_memory = {0xe000'0000, 0xfec0'0000}};

/// With the devices that a first build leaves out.
inline constexpr Platform kWideQ35 = [] {
  Platform wide = kQ35;
  wide.flavour = "x86_64+wide";
  return wide;
}();

/// Arm's, with everything below 4 GiB.
inline constexpr Platform kVirt{.flavour = "aarch64",
                                .machine = "virt,highmem=off",
                                .ram = GuestAddress{0x4000'0000},
                                .messages = GuestAddress{0x802'0040},
                                .virtio_mmio = GuestAddress{0xa00'0000},
                                .ecam = GuestAddress{0x3f00'0000},
                                .ports_in_memory = GuestAddress{0x3eff'0000},
                                .pci_ports = {0x6000, 0xa000},
                                .pci_memory = {0x1000'0000, 0x3eff'0000}};

/// Any other of Arm's. QEMU is asked where its RAM and its devices are.
inline constexpr Platform kArmBoard{.flavour = kVirt.flavour};

inline constexpr Platform kMicrovm{.flavour = kQ35.flavour,
                                   .machine = "microvm",
                                   .firmware_folder = kQ35.firmware_folder,
                                   .messages = kQ35.messages,
                                   .virtio_mmio = GuestAddress{0xfeb0'0000}};

}  // namespace ringside::proxy

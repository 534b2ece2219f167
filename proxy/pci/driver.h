#pragma once

#include <array>

#include "proxy/pci/steps.h"
#include "proxy/qtest/command.h"

namespace ringside::proxy::pci {

/// The RAM that every PC has from address 0, and that `memory` steps can write.
inline constexpr std::uint64_t kLowRamSize = 0xa'0000;

struct Bar {
  std::uint64_t address;
  std::uint64_t size;  ///< 0 if there is no such BAR.
  bool is_ports;
};

struct Function {
  /// Bus, device and function, as in a routing id.
  std::uint16_t id;
  std::uint16_t vendor;
  std::uint16_t product;
  std::array<Bar, kBarCount> bars;
  /// If not, it has regions in place of BARs, and nothing else.
  bool is_pci = true;
};

/// What the host's steps reach.
enum class FarEnd : std::uint8_t { kNone, kNetwork, kLine };

/// The functions that steps address, and where their BARs were put. Stored
/// inputs hold such addresses, so they depend on how `set_up` chooses.
struct Layout {
  std::array<Function, kMaxFunctions> functions;
  unsigned count;
  /// Of each function: 4,096 bytes if the machine has PCI Express, or 256.
  std::uint32_t config_size;
  GuestAddress ram;
  FarEnd far_end;

  /// 0 if there is no such space.
  [[nodiscard]] std::uint64_t size_of(Register at) const;
};

/// Does what firmware and a driver would: numbers the buses, gives each BAR an
/// address, and turns on decoding and bus mastering. The functions are those
/// that were added to the machine or are among `ids`, or else the chipset's own
/// controllers. Throws UserError if there are too many. `writes` gets the
/// commands that have the same effect.
Layout set_up(Bus& bus, qtest::Commands& writes,
              std::span<const std::uint16_t> ids = {});

/// Carries out a guest's step once, but for its answers, and does not settle. A
/// wait for the next timer does nothing, nor does an access to a space that is
/// not there. Returns what was read.
std::uint64_t apply(const Step& step, const Layout& layout, Bus& bus);

}  // namespace ringside::proxy::pci

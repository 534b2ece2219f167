#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace ringside::firmware {

/// Every peripheral of an nRF has the same three registers that enable its
/// events' interrupts, and the number of its interrupt is in its address. Only
/// the firmware changes them, so they can be no input.
class NrfInterrupts {
 public:
  /// Nothing for any other register.
  [[nodiscard]] std::optional<std::uint32_t> read(std::uint32_t address) const;
  void write(std::uint32_t address, std::uint32_t value);

  /// False if that peripheral has no event enabled.
  [[nodiscard]] bool may_raise(std::uint32_t irq) const;

 private:
  static constexpr std::uint32_t kPeripherals = 64;
  static std::optional<std::uint32_t> peripheral_of(std::uint32_t address);

  std::array<std::uint32_t, kPeripherals> enabled_{};
};

}  // namespace ringside::firmware

#include "harness/kinds/firmware/chip/nrf_interrupts.h"

namespace ringside::firmware {
namespace {

constexpr std::uint32_t kNrfBlockSize = 0x1000;
constexpr std::uint32_t kFirstPeripheral = 0x4000'0000;
/// An nRF53 or an nRF91 has each of them twice.
constexpr std::uint32_t kSecure = 0x1000'0000;

constexpr std::uint32_t kEnable = 0x300;
constexpr std::uint32_t kSet = 0x304;
constexpr std::uint32_t kClear = 0x308;

/// It is Arm's design, and has registers of its own.
constexpr std::uint32_t kCryptoCell = 42;

}  // namespace

std::optional<std::uint32_t> NrfInterrupts::peripheral_of(
    std::uint32_t address) {
  const std::uint32_t id =
      ((address & ~kSecure) - kFirstPeripheral) / kNrfBlockSize;
  const std::uint32_t offset = address % kNrfBlockSize;
  return id < kPeripherals && id != kCryptoCell && id != kCryptoCell + 1 &&
                 (offset == kEnable || offset == kSet || offset == kClear)
             ? std::optional(id)
             : std::nullopt;
}

std::optional<std::uint32_t> NrfInterrupts::read(std::uint32_t address) const {
  const auto id = peripheral_of(address);
  return id ? std::optional(enabled_[*id]) : std::nullopt;
}

void NrfInterrupts::write(std::uint32_t address, std::uint32_t value) {
  if (const auto id = peripheral_of(address)) {
    std::uint32_t& enabled = enabled_[*id];
    const std::uint32_t offset = address % kNrfBlockSize;
    enabled = offset == kSet     ? enabled | value
              : offset == kClear ? enabled & ~value
                                 : value;
  }
}

bool NrfInterrupts::may_raise(std::uint32_t irq) const {
  // Firmware that enables none at all relies on what ran before it.
  return irq >= kPeripherals || irq == kCryptoCell || enabled_[irq] != 0 ||
         enabled_ == decltype(enabled_){};
}

}  // namespace ringside::firmware

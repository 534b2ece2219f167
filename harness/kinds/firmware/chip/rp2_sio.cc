#include "harness/kinds/firmware/chip/rp2_sio.h"

namespace ringside::firmware {
namespace {

// The RP2040 datasheet, "SIO: list of registers".
constexpr std::uint32_t kCpuId = 0xd0000000;
constexpr std::uint32_t kFifoWrite = 0xd0000054;
constexpr std::uint32_t kFifoRead = 0xd0000058;
constexpr std::uint32_t kDividend = 0xd0000060;
constexpr std::uint32_t kDivisor = 0xd0000064;
constexpr std::uint32_t kSignedDividend = 0xd0000068;
constexpr std::uint32_t kSignedDivisor = 0xd000006c;
constexpr std::uint32_t kQuotient = 0xd0000070;
constexpr std::uint32_t kRemainder = 0xd0000074;
constexpr std::uint32_t kDividerStatus = 0xd0000078;
constexpr firmware_config::Range kSpinLocks{0xd0000100, 0x80};
constexpr firmware_config::Range kRp2350BootLocks{0x400e080c, 0x20};

}  // namespace

std::optional<std::uint32_t> Rp2Sio::read(
    std::uint32_t address, firmware_config::Chip::StandIns chip) {
  switch (address) {
    case kCpuId:
      return 0;
    case kFifoRead:
      return fifo_;
    case kDividend:
    case kSignedDividend:
      return dividend_;
    case kDivisor:
    case kSignedDivisor:
      return divisor_;
    case kQuotient:
      dirty_ = false;
      return quotient_;
    case kRemainder:
      return remainder_;
    case kDividerStatus:
      return dirty_ ? 3 : 1;
    default:
      break;
  }
  // With one core, a lock is always free.
  for (const firmware_config::Range& locks : {kSpinLocks, kRp2350BootLocks}) {
    if (locks.contains(address) &&
        (locks == kSpinLocks ||
         chip == firmware_config::Chip::StandIns::kRp2350)) {
      return 1U << (address - locks.start) / 4;
    }
  }
  return std::nullopt;
}

void Rp2Sio::write(std::uint32_t address, std::uint32_t value) {
  if (address == kFifoWrite) {
    fifo_ = value;
  } else if (address == kQuotient || address == kRemainder) {
    (address == kQuotient ? quotient_ : remainder_) = value;
    dirty_ = true;
  } else if (address >= kDividend && address <= kSignedDivisor) {
    (address % 8 == 0 ? dividend_ : divisor_) = value;
    divide(address >= kSignedDividend);
  }
}

void Rp2Sio::divide(bool is_signed) {
  const auto widen = [&](std::uint32_t value) -> std::int64_t {
    return is_signed ? std::int64_t{static_cast<std::int32_t>(value)} : value;
  };
  const std::int64_t dividend = widen(dividend_);
  const std::int64_t divisor = widen(divisor_);
  const std::int64_t by_zero = dividend < 0 ? 1 : -1;
  quotient_ = divisor != 0 ? dividend / divisor : by_zero;
  remainder_ = divisor != 0 ? dividend % divisor : dividend;
  dirty_ = true;
}

}  // namespace ringside::firmware

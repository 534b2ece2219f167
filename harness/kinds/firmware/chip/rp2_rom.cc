// The "Bootrom" chapters of the RP2040 and RP2350 datasheets. Firmware finds
// each function by a code of two letters, so their addresses are ours to
// choose.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <string_view>
#include <type_traits>

#include "harness/kinds/firmware/chip/roms.h"
#include "harness/kinds/firmware/engine/core.h"

namespace ringside::firmware {
namespace {

using Maker = firmware_config::Chip::StandIns;

constexpr std::uint32_t kFlash = 0x10000000;
constexpr std::uint32_t kLongestWrite = 1 << 20;

// The layout. From kLookUp on, there is nothing but addresses to call.
constexpr std::uint16_t kTable = 0x100;
constexpr std::uint16_t kCopy = kRp2Code.start;
constexpr std::uint16_t kFill = kCopy + 0x20;
constexpr std::uint16_t kFloatTable = 0x600;
constexpr std::uint16_t kDoubleTable = 0x700;
constexpr std::uint16_t kMathFunctions = 32;

enum Function : std::uint16_t {
  kLookUp = 0x1000,
  kNothing = 0x1002,
  kReboot = 0x1004,
  kErase = 0x1006,
  kProgram = 0x1008,
  kCountOnes = 0x100a,
  kReverse = 0x100c,
  kLeadingZeros = 0x100e,
  kTrailingZeros = 0x1010,
  kUnknown = 0x1012,
  kFirstFloat = 0x1100,
  kFirstDouble = kFirstFloat + 2 * kMathFunctions,
};

struct Entry {
  std::string_view code;
  std::uint16_t pointer;
};
constexpr Entry kEntries[] = {
    {"MC", kCopy + 1},         {"C4", kCopy + 1},          {"MS", kFill + 1},
    {"S4", kFill + 1},         {"P3", kCountOnes + 1},     {"R3", kReverse + 1},
    {"L3", kLeadingZeros + 1}, {"T3", kTrailingZeros + 1}, {"RE", kErase + 1},
    {"RP", kProgram + 1},      {"IF", kNothing + 1},       {"EX", kNothing + 1},
    {"FC", kNothing + 1},      {"CX", kNothing + 1},       {"SR", kNothing + 1},
    {"UB", kReboot + 1},       {"RB", kReboot + 1},        {"SF", kFloatTable},
    {"SD", kDoubleTable},
};

// The core runs these two, so that an overflow in them faults and is traced as
// it would be in the firmware's own.
constexpr std::uint16_t kCopyCode[] = {
    0x4684,  //     mov ip, r0
    0x3a01,  // 1:  subs r2, #1
    0xd304,  //     bcc 2f
    0x780b,  //     ldrb r3, [r1]
    0x7003,  //     strb r3, [r0]
    0x3001,  //     adds r0, #1
    0x3101,  //     adds r1, #1
    0xe7f8,  //     b 1b
    0x4660,  // 2:  mov r0, ip
    0x4770,  //     bx lr
};
constexpr std::uint16_t kFillCode[] = {
    0x0003,  //     movs r3, r0
    0x3a01,  // 1:  subs r2, #1
    0xd302,  //     bcc 2f
    0x7019,  //     strb r1, [r3]
    0x3301,  //     adds r3, #1
    0xe7fa,  //     b 1b
    0x4770,  // 2:  bx lr
};

constexpr std::uint16_t number_of(std::string_view code) {
  return code[0] | code[1] << 8;
}

std::uint32_t look_up(std::uint32_t code) {
  for (const Entry& entry : kEntries) {
    if (number_of(entry.code) == code) {
      return entry.pointer;
    }
  }
  return kUnknown + 1;
}

/// A function of the table for floats, or of that for doubles, by its place.
template <typename Real>
class Math {
 public:
  explicit Math(std::uint32_t* registers) : r_(registers) {}

  void call(std::uint32_t index) {
    const Real x = get<Real>(0);
    const Real y = get<Real>(kWords);
    // clang-format off
    switch (index) {
      case 0: return put(x + y);
      case 1: return put(x - y);
      case 2: return put(x * y);
      case 3: return put(x / y);
      case 6: return put(std::sqrt(x));
      case 7: case 8: return to_fixed<std::int32_t>(index == 8);
      case 9: case 10: return to_fixed<std::uint32_t>(index == 10);
      case 11: case 12: return from_fixed<std::int32_t>(index == 12);
      case 13: case 14: return from_fixed<std::uint32_t>(index == 14);
      case 15: return put(std::cos(x));
      case 16: return put(std::sin(x));
      case 17: return put(std::tan(x));
      case 18: put(std::cos(x), kWords); return put(std::sin(x));
      case 19: return put(std::exp(x));
      case 20: return put(std::log(x));
      case 22: return put(std::atan2(x, y));
      case 23: case 24: return from_fixed<std::int64_t>(index == 24);
      case 25: case 26: return from_fixed<std::uint64_t>(index == 26);
      case 27: case 28: return to_fixed<std::int64_t>(index == 28);
      case 29: case 30: return to_fixed<std::uint64_t>(index == 30);
      case 31: return put(static_cast<Other>(x));
      default: return put<std::int32_t>(x < y ? -1 : x > y);
    }
    // clang-format on
  }

 private:
  static constexpr std::size_t kWords = sizeof(Real) / 4;
  using Other = std::conditional_t<kWords == 1, double, float>;

  template <typename T>
  [[nodiscard]] T get(std::size_t first) const {
    T value{};
    std::memcpy(&value, r_ + first, sizeof value);
    return value;
  }

  template <typename T>
  void put(T value, std::size_t first = 0) {
    std::memcpy(r_ + first, &value, sizeof value);
  }

  /// Rounds down, and stays within the type's range.
  template <typename Integer>
  void to_fixed(bool has_point) {
    using Limits = std::numeric_limits<Integer>;
    const long double value =
        std::floor(std::ldexp(static_cast<long double>(get<Real>(0)),
                              has_point ? get<std::int8_t>(kWords) : 0));
    put(std::isnan(value) ? Limits::max()
                          : static_cast<Integer>(std::clamp<long double>(
                                value, Limits::min(), Limits::max())));
  }

  template <typename Integer>
  void from_fixed(bool has_point) {
    put(std::ldexp(static_cast<Real>(get<Integer>(0)),
                   has_point ? -get<std::int8_t>(sizeof(Integer) / 4) : 0));
  }

  std::uint32_t* r_;
};

std::uint32_t reversed(std::uint32_t value) {
  std::uint32_t result = 0;
  for (int bit = 0; bit < 32; ++bit) {
    result = result << 1 | (value >> bit & 1);
  }
  return result;
}

}  // namespace

std::vector<std::uint32_t> rp2_rom(Maker chip, std::size_t size) {
  std::vector<std::uint16_t> rom(std::max<std::size_t>(size, kLookUp) / 2);
  const auto put = [&](std::size_t at,
                       std::initializer_list<std::uint16_t> halfwords) {
    std::copy(halfwords.begin(), halfwords.end(), &rom[at / 2]);
  };
  // The magic, the chip and the ROM's version; then the well-known pointers.
  if (chip == Maker::kRp2040) {
    put(0x10, {number_of("Mu"), 0x0301, kTable, kTable, kLookUp + 1});
  } else {
    put(0x10, {number_of("Mu"), 0x0202, kTable, kLookUp + 1, kLookUp + 1});
  }
  for (std::size_t i = 0; i < std::size(kEntries); ++i) {
    put(kTable + 4 * i, {number_of(kEntries[i].code), kEntries[i].pointer});
  }
  std::copy(std::begin(kCopyCode), std::end(kCopyCode), &rom[kCopy / 2]);
  std::copy(std::begin(kFillCode), std::end(kFillCode), &rom[kFill / 2]);
  put(kFloatTable - 2, {kMathFunctions});
  for (std::size_t i = 0; i < kMathFunctions; ++i) {
    rom[kFloatTable / 2 + 2 * i] = kFirstFloat + 2 * i + 1;
    rom[kDoubleTable / 2 + 2 * i] = kFirstDouble + 2 * i + 1;
  }
  std::vector<std::uint32_t> words(size / 4);
  std::memcpy(words.data(), rom.data(), size);
  return words;
}

std::optional<Call> call_rp2_rom(Core& core, std::uint32_t address) {
  std::uint32_t* r = core.live_registers();
  switch (address) {
    case kLookUp:
      r[0] = look_up(r[core.config().chip.stand_ins == Maker::kRp2040 ? 1 : 0]);
      return Call();
    case kReboot:
      return Call{Call::Then::kReset};
    case kErase:
      core.program_flash(kFlash + r[0],
                         proxy::Bytes(std::min(r[1], kLongestWrite), 0xff));
      return Call();
    case kProgram:
      core.program_flash(kFlash + r[0],
                         core.bytes_at(r[1], std::min(r[2], kLongestWrite)));
      return Call();
    case kCountOnes:
      r[0] = std::popcount(r[0]);
      return Call();
    case kReverse:
      r[0] = reversed(r[0]);
      return Call();
    case kLeadingZeros:
      r[0] = std::countl_zero(r[0]);
      return Call();
    case kTrailingZeros:
      r[0] = std::countr_zero(r[0]);
      return Call();
    case kNothing:
      return Call();
    case kUnknown:
      return unknown_rom_call(core, address);
    default:
      break;
  }
  const std::uint32_t index = (address - kFirstFloat) / 2;
  if (index >= 2 * kMathFunctions) {
    return std::nullopt;
  }
  index < kMathFunctions ? Math<float>(r).call(index)
                         : Math<double>(r).call(index - kMathFunctions);
  return Call();
}

}  // namespace ringside::firmware

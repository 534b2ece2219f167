#pragma once

#include <cstdint>

namespace ringside::firmware {

/// What a value in a register or a word of memory was derived from.
///
/// An address in the code does not tell its object: a compiler reaches several
/// globals from one anchor, and folds `table[i - 1]` into a base that lies
/// before the table. So it stays a kAddress until it is passed to a function
/// or stored, where C has it point into its object, or just past it.
struct Origin {
  enum class Kind : std::uint8_t {
    kUnknown,
    kNumber,   ///< The constant `detail`.
    kCorrupt,  ///< Loaded as `detail`, from the damage that `base` numbers.
    kMixed,    ///< It may lead into any object, so nothing is checked.
    kAddress,  ///< The constant `base`, which constants have made `detail`.
    kGlobal,   ///< It pointed at `base`, in the global that `detail` numbers.
    kHeap,     ///< The block of `detail` bytes at `base`.
    /// The stack frame whose return address lies at `base`, if that is known.
    /// `detail` tells it from the others that have lain there.
    kStack,
  };

  Kind kind = Kind::kUnknown;
  /// Something that is no constant has been added to it.
  bool indexed : 1 = false;
  /// Of a kGlobal: it is known to be meant for that global.
  bool proven : 1 = false;
  /// It was loaded as 0 from a global or the heap, as a null pointer would be.
  bool was_null : 1 = false;
  /// How often a constant has been added to it.
  std::uint16_t steps = 0;
  std::uint32_t base = 0;
  std::uint32_t detail = 0;
  /// Of a kStack: the instruction that took it from the stack pointer.
  std::uint32_t owner = 0;

  [[nodiscard]] bool is_pointer() const { return kind >= Kind::kMixed; }
  [[nodiscard]] bool is_constant() const {
    return kind == Kind::kNumber || kind == Kind::kAddress;
  }

  static Origin number(std::uint32_t value) {
    return {.kind = Kind::kNumber, .detail = value};
  }
  static Origin address(std::uint32_t value) {
    return {.kind = Kind::kAddress, .base = value, .detail = value};
  }

  /// As part of an instruction's address, which is no step.
  [[nodiscard]] Origin displaced(std::uint32_t by) const {
    // So far off lies another view of the memory, such as its bit band.
    constexpr std::uint32_t kLargestOffset = 0x10'0000;
    if (kind != Kind::kNumber && by + kLargestOffset > 2 * kLargestOffset) {
      return {.kind = is_pointer() ? Kind::kMixed : Kind::kUnknown};
    }
    Origin result = *this;
    result.detail += is_constant() ? by : 0;
    return result;
  }

  [[nodiscard]] Origin offset(std::uint32_t by) const {
    Origin result = displaced(by);
    result.steps += by != 0 ? 1 : 0;
    return result;
  }

  /// Any other function of it.
  [[nodiscard]] Origin scaled() const { return {.steps = steps}; }

  [[nodiscard]] Origin shifted(unsigned shift) const {
    if (shift == 0) {
      return *this;
    }
    return kind == Kind::kNumber && shift < 32
               ? Origin{.kind = kind, .steps = steps, .detail = detail << shift}
               : scaled();
  }

  [[nodiscard]] Origin plus(const Origin& other) const {
    if (other.kind > kind) {
      return other.plus(*this);
    }
    if (other.is_pointer()) {
      return {.kind = Kind::kMixed};
    }
    Origin result = other.kind == Kind::kNumber ? displaced(other.detail)
                    : kind == Kind::kNumber     ? scaled().offset(detail)
                                                : *this;
    result.indexed = result.indexed || other.kind != Kind::kNumber;
    result.steps += other.steps;
    return result;
  }

  [[nodiscard]] Origin minus(const Origin& other) const {
    if (other.kind == Kind::kNumber) {
      return offset(-other.detail);
    }
    if (!other.is_pointer()) {
      // `other` may be a pointer that is not known as one.
      return kind == Kind::kStack || kind == Kind::kMixed ? *this : scaled();
    }
    // Added to a pointer into one object, it would lead into the other.
    const bool alike =
        kind == other.kind &&
        (kind == Kind::kStack ||
         (kind == Kind::kGlobal ? detail == other.detail : base == other.base));
    return alike ? Origin{.steps = 1} : Origin{.kind = Kind::kMixed};
  }
};

}  // namespace ringside::firmware

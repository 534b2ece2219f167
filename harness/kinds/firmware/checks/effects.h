#pragma once

#include <cstdint>
#include <vector>

#include "proxy/bytes.h"

namespace ringside::firmware {

inline constexpr std::uint8_t kStackPointer = 13;
inline constexpr std::uint8_t kLinkRegister = 14;
inline constexpr std::uint8_t kProgramCounter = 15;
inline constexpr std::uint8_t kNoRegister = 16;

/// One thing that an instruction does, as far as it bears on pointers.
struct Effect {
  enum class Kind : std::uint8_t {
    kCompute,  ///< `target` is made of `left` and `right`, and is no pointer.
    kSet,      ///< To `constant`.
    kSetTop,   ///< Its upper half only.
    kOffset,   ///< `left` + `constant`. Also a move, and a computed jump.
    kAdd,      ///< `left` + (`right` << `shift`).
    kSubtract,
    kShift,  ///< `left` << `shift`.
    kAlign,  ///< `left` with its low bits cleared.
    /// `size` bytes at `left` + (`right` << `shift`) + `constant`, to or from
    /// `target`. With no `left`, it is a literal.
    kLoad,
    kStore,
  };
  /// As a `shift`: some other function of `right`.
  static constexpr std::uint8_t kScaled = 0xff;

  Kind kind = Kind::kCompute;
  std::uint8_t target = kNoRegister;
  std::uint8_t left = kNoRegister;
  std::uint8_t right = kNoRegister;
  std::uint8_t shift = 0;
  std::uint8_t size = 0;
  bool conditional = false;
  /// It happens if the effect before it did, which was the same instruction's.
  bool follows = false;
  /// A push or a pop.
  bool moves_stack = false;
  std::uint32_t constant = 0;
  std::uint32_t instruction = 0;

  [[nodiscard]] bool is_access() const { return kind >= Kind::kLoad; }
};

struct Effects {
  /// In order. A load or store of several registers has one for each word.
  std::vector<Effect> all;
  bool calls = false;
  bool branches_back = false;
  /// The code ends before the instructions that its last IT governs do.
  bool ends_in_condition = false;
};

/// Of the Thumb instructions in `code`, which lies at `address`.
Effects effects_of(proxy::ByteView code, std::uint32_t address);

}  // namespace ringside::firmware

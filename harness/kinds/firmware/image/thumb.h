#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "proxy/bytes.h"

// Thumb encodings, from the ARMv7-M Architecture Reference Manual, chapter A5.

namespace ringside::image::thumb {

inline constexpr std::uint32_t kSp = 13;
inline constexpr std::uint32_t kLr = 14;
inline constexpr std::uint32_t kPc = 15;

inline constexpr std::uint32_t kBxLr = 0x4770;
inline constexpr std::uint32_t kBranchToSelf = 0xe7fe;
inline constexpr std::uint32_t kSemihostingCall = 0xbeab;  // BKPT 0xab

/// 0 past the end of `bytes`.
inline std::uint32_t halfword(proxy::ByteView bytes, std::size_t at) {
  return at + 2 <= bytes.size() ? bytes[at] | bytes[at + 1] << 8 : 0;
}

inline std::uint32_t word(proxy::ByteView bytes, std::size_t at) {
  return halfword(bytes, at) | halfword(bytes, at + 2) << 16;
}

constexpr std::uint32_t field(std::uint32_t value, int low, int width) {
  return value >> low & ((1U << width) - 1);
}

constexpr std::uint32_t distance(std::uint32_t a, std::uint32_t b) {
  return a > b ? a - b : b - a;
}

constexpr std::uint32_t sign_extend(std::uint32_t value, int width) {
  const std::uint32_t sign = 1U << (width - 1);
  return (value ^ sign) - sign;
}

/// Whether a 32-bit instruction begins with `first`.
constexpr bool is_wide(std::uint32_t first) { return first >= 0xe800; }

/// Of an instruction that is known to load or store, and begins with `first`.
constexpr bool is_load(std::uint32_t first) {
  return is_wide(first)     ? field(first, 4, 1) == 1
         : first >> 12 == 5 ? first >= 0x5600
                            : field(first, 11, 1) == 1;
}

constexpr bool is_bl(std::uint32_t first, std::uint32_t second) {
  return (first & 0xf800) == 0xf000 && (second & 0xd000) == 0xd000;
}

/// The target of the BL or B.W at `address`.
constexpr std::uint32_t branch_target(std::uint32_t address,
                                      std::uint32_t first,
                                      std::uint32_t second) {
  const std::uint32_t sign = field(first, 10, 1);
  const std::uint32_t i1 = field(second, 13, 1) ^ sign ^ 1;
  const std::uint32_t i2 = field(second, 11, 1) ^ sign ^ 1;
  return address + 4 +
         sign_extend(sign << 24 | i1 << 23 | i2 << 22 |
                         field(first, 0, 10) << 12 | field(second, 0, 11) << 1,
                     25);
}

constexpr bool is_wide_jump(std::uint32_t first, std::uint32_t second) {
  return (first & 0xf800) == 0xf000 && (second & 0xd000) == 0x9000;
}

constexpr bool leaves_function(std::uint32_t first, std::uint32_t second) {
  return first == kBxLr || (first & 0xff00) == 0xbd00 ||  // POP {PC}
         first == 0xe8bd || first == 0xf85d ||            // POP.W
         is_wide_jump(first, second);
}

/// Of the conditional branch at `at`, if it is one.
constexpr std::optional<std::uint32_t> conditional_target(
    std::uint32_t at, std::uint32_t first, std::uint32_t second) {
  if ((first & 0xf000) == 0xd000 && field(first, 8, 4) < 14) {
    return at + 4 + sign_extend(field(first, 0, 8) << 1, 9);
  }
  if ((first & 0xf500) == 0xb100) {  // CBZ, CBNZ
    return at + 4 + (field(first, 9, 1) << 6 | field(first, 3, 5) << 1);
  }
  if ((first & 0xf800) == 0xf000 && (second & 0xd000) == 0x8000 &&
      field(first, 6, 4) < 14) {
    return at + 4 +
           sign_extend(field(first, 10, 1) << 20 | field(second, 11, 1) << 19 |
                           field(second, 13, 1) << 18 |
                           field(first, 0, 6) << 12 | field(second, 0, 11) << 1,
                       21);
  }
  return std::nullopt;
}

/// Of the B or B.W at `at`, if it is one.
constexpr std::optional<std::uint32_t> jump_target(std::uint32_t at,
                                                   std::uint32_t first,
                                                   std::uint32_t second) {
  if ((first & 0xf800) == 0xe000) {
    return at + 4 + sign_extend(field(first, 0, 11) << 1, 12);
  }
  return is_wide_jump(first, second)
             ? std::optional(branch_target(at, first, second))
             : std::nullopt;
}

/// Where the word is that the LDR at `at` takes from among the code.
constexpr std::optional<std::uint32_t> literal_at(std::uint32_t at,
                                                  std::uint32_t first,
                                                  std::uint32_t second) {
  const std::uint32_t base = (at + 4) & ~3U;
  return (first & 0xf800) == 0x4800 ? std::optional(base + 4 * (first & 0xff))
         : first == 0xf8df          ? std::optional(base + (second & 0xfff))
                                    : std::nullopt;
}

/// Calls `visit` with the address and the two halfwords of each instruction in
/// `code`, which lies at `address`.
void for_each_instruction(proxy::ByteView code, std::uint32_t address,
                          auto&& visit) {
  for (std::uint32_t at = 0; at < code.size();
       at += is_wide(halfword(code, at)) ? 4 : 2) {
    visit(address + at, halfword(code, at), halfword(code, at + 2));
  }
}

/// Whether `code` begins by saving the link register, as most functions do.
inline bool pushes_lr(proxy::ByteView code) {
  const std::uint32_t first = halfword(code, 0);
  return (first & 0xff00) == 0xb500 ||
         (first == 0xe92d && (halfword(code, 2) & 0xe000) == 0x4000);
}

/// Whether `code` begins like a function, or is a short leaf function.
inline bool looks_like_function(proxy::ByteView code) {
  constexpr std::size_t kLongestLeaf = 128;
  for (std::size_t at = 0; at < kLongestLeaf; at += 2) {
    const std::uint32_t op = halfword(code, at);
    if (op == 0 || op == 0xffff) {
      break;
    }
    if (op == kBxLr || (at <= 4 && pushes_lr(code.subspan(at)))) {
      return true;
    }
    at += is_wide(op) ? 2 : 0;
  }
  return false;
}

}  // namespace ringside::image::thumb

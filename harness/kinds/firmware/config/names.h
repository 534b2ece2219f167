#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "harness/kinds/firmware/config/config.h"

// How Config's enumerations are spelt in target files and in JSON. Each table
// is in its enumeration's order.

namespace ringside::firmware_config {

template <typename Enum>
inline constexpr std::nullptr_t kNames{};

template <>
inline constexpr std::string_view kNames<Core>[] = {
    "cortex-m0", "cortex-m0+", "cortex-m3",  "cortex-m4",
    "cortex-m7", "cortex-m33", "cortex-m23", "cortex-m55"};
template <>
inline constexpr std::string_view kNames<Region::Kind>[] = {
    "flash", "ram", "peripheral", "alias", "rom"};
template <>
inline constexpr std::string_view kNames<Chip::StandIns>[] = {
    "none", "lpc", "rp2040", "rp2350", "stm32", "nrf"};
template <>
inline constexpr std::string_view kNames<Hook::Action>[] = {"return", "exit",
                                                            "fail"};
template <>
inline constexpr std::string_view kNames<RegisterRule::Kind>[] = {
    "fixed", "passthrough", "bits", "one_of", "captured"};
template <>
inline constexpr std::string_view kNames<Signature::Argument::Kind>[] = {
    "buffer", "length", "number", "ignored"};

template <typename Enum>
constexpr std::string_view name_of(Enum value) {
  return kNames<Enum>[static_cast<std::size_t>(value)];
}

template <typename Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  for (std::size_t i = 0; i < std::size(kNames<Enum>); ++i) {
    if (kNames<Enum>[i] == name) {
      return static_cast<Enum>(i);
    }
  }
  return std::nullopt;
}

inline constexpr std::uint16_t kNmi = 2;
inline constexpr std::uint16_t kSysTick = 15;
inline constexpr std::uint16_t kFirstIrq = 16;
inline constexpr std::uint16_t kLastException = 511;

inline constexpr std::uint32_t kFewestPriorityBits = 2;
inline constexpr std::uint32_t kMostPriorityBits = 8;
inline constexpr std::uint32_t kMostMpuRegions = 16;

/// As good as no limit, and small enough to add to a counter.
inline constexpr std::uint64_t kMostBlocks = 1'000'000'000'000'000;

}  // namespace ringside::firmware_config

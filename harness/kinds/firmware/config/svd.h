#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/kinds/firmware/config/config.h"

namespace ringside::firmware_config {

inline constexpr std::size_t kMaxSvdBytes = 64 << 20;
/// Peripherals, clusters and registers, once arrays have been expanded.
inline constexpr std::size_t kMaxSvdElements = 500'000;

/// What a CMSIS-SVD file says of a chip.
struct Svd {
  struct Peripheral {
    std::string name;
    std::uint32_t base = 0;
    std::vector<Range> blocks;
  };
  struct Register {
    std::string name;  ///< "UART0.DATA", or "DMA.CH[2].SRC" in a cluster.
    Range range;
    std::uint32_t reset_value = 0;
  };

  std::optional<Core> core;
  /// How many bits of an interrupt's priority the NVIC keeps: 2 to 8. Vendors
  /// often get this and the next wrong, so other evidence should come first.
  std::optional<std::uint8_t> priority_bits;
  /// 0 if the chip has no MPU. Few files give the number where it has one.
  std::optional<std::uint8_t> mpu_regions;
  std::vector<Peripheral> peripherals;
  std::vector<Register> registers;
  std::map<std::string, std::uint16_t> exceptions;  ///< By interrupt name.
};

/// Throws UserError with the line.
Svd parse_svd(proxy::ByteView contents);

}  // namespace ringside::firmware_config

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "proxy/bytes.h"

namespace ringside::image {

/// What a boot ROM or a bootloader reads, to find the code that follows it.
struct BootHeader {
  std::string_view name;  ///< Such as "an MCUboot header".
  /// The address of the first of the bytes, if the header tells it.
  std::optional<std::uint32_t> address;
  /// How far into the bytes the vector table is, if the header leads to one.
  std::optional<std::uint32_t> table_offset;
  /// Otherwise, the code that it leads to, without the Thumb bit, and the stack
  /// that the boot ROM leaves it.
  std::optional<std::uint32_t> entry;
  std::uint32_t stack = 0;
};

/// The header with which `bytes` begin, if they do.
std::optional<BootHeader> find_boot_header(proxy::ByteView bytes);

}  // namespace ringside::image

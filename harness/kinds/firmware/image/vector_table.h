#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "harness/kinds/firmware/image/image.h"

namespace ringside::image {

/// The least alignment that VTOR allows.
inline constexpr std::uint32_t kTableAlignment = 128;

/// The addresses of what look like vector tables, lowest first. A bootloader
/// and an application have one each.
std::vector<std::uint32_t> find_vector_tables(const Image& image);

/// Nothing marks a table's end, so it may count a few too many.
std::size_t count_vectors(const Image& image, std::uint32_t address);

/// The handlers in the table at `address`, from reset on, without the Thumb
/// bit.
std::vector<std::uint32_t> handlers_in(const Image& image,
                                       std::uint32_t address);

/// The offset of the vector table in a raw binary, whose address is unknown.
std::optional<std::size_t> find_table_in_raw(proxy::ByteView bytes);

}  // namespace ringside::image

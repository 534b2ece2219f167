#include "harness/kinds/firmware/image/headers.h"

#include <cstddef>

#include "harness/kinds/firmware/image/thumb.h"

namespace ringside::image {
namespace {

using proxy::ByteView;
using thumb::word;

/// MCUboot's design document, "Image format". Mynewt's older magic is one less.
std::optional<BootHeader> mcuboot(ByteView bytes) {
  constexpr std::uint32_t kMagic = 0x96f3b83d;
  constexpr std::uint32_t kLeastSize = 32;
  const std::uint32_t size = thumb::halfword(bytes, 8);
  if ((word(bytes, 0) | 1) != kMagic || size < kLeastSize || size % 4 != 0 ||
      size >= bytes.size()) {
    return std::nullopt;
  }
  return BootHeader{.name = "an MCUboot header", .table_offset = size};
}

/// The i.MX RT reference manuals, "Image vector table". Its place depends on
/// the boot device, and on whether the file has the flash's configuration.
std::optional<BootHeader> imx_rt(ByteView bytes) {
  constexpr std::uint32_t kTagAndLength = 0x402000d1;
  constexpr std::uint32_t kVersionBits = 0x0f000000;
  constexpr std::uint32_t kRomStack = 0x20201000;
  for (const std::uint32_t at : {0x0, 0x400, 0xc00, 0x1000}) {
    const std::uint32_t entry = word(bytes, at + 4);
    const std::uint32_t self = word(bytes, at + 20);
    const std::uint32_t start = self - at;
    if ((word(bytes, at) & ~kVersionBits) != kTagAndLength || self < at ||
        entry - start >= bytes.size()) {
      continue;
    }
    BootHeader header{.name = "an i.MX RT boot header", .address = start};
    if (entry % 2 == 0) {
      header.table_offset = entry - start;
    } else {
      header.entry = entry - 1;
      header.stack = kRomStack;
    }
    return header;
  }
  return std::nullopt;
}

/// The RP2040 datasheet, "Flash second stage": 252 bytes that set up the flash
/// interface, and their CRC.
std::optional<BootHeader> rp2040(ByteView bytes) {
  constexpr std::uint32_t kSize = 256;
  constexpr std::uint32_t kMpeg2Polynomial = 0x04c11db7;
  if (bytes.size() <= kSize) {
    return std::nullopt;
  }
  std::uint32_t crc = 0xffffffff;
  for (const std::uint32_t byte : bytes.first(kSize - 4)) {
    crc ^= byte << 24;
    for (int bit = 0; bit < 8; ++bit) {
      crc = crc << 1 ^ (kMpeg2Polynomial & -(crc >> 31));
    }
  }
  if (crc != word(bytes, kSize - 4)) {
    return std::nullopt;
  }
  return BootHeader{"an RP2040's second-stage loader", 0x10000000, kSize};
}

}  // namespace

std::optional<BootHeader> find_boot_header(ByteView bytes) {
  for (const auto read : {mcuboot, imx_rt, rp2040}) {
    if (const std::optional<BootHeader> header = read(bytes)) {
      return header;
    }
  }
  return std::nullopt;
}

}  // namespace ringside::image

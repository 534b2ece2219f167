// The file suffix of USB DFU 1.1 (appendix B), and ST's DfuSe format (UM0391).

#include <fmt/core.h>

#include "harness/kinds/firmware/image/formats.h"
#include "harness/kinds/firmware/image/segment_builder.h"
#include "proxy/error.h"

namespace ringside::image {
namespace {

using proxy::ByteView;
using proxy::UserError;

constexpr std::size_t kSuffixBytes = 16;
constexpr std::size_t kPrefixBytes = 11;
constexpr std::size_t kTargetPrefixBytes = 274;

constexpr std::size_t kLongestHeader = 4096;

// The checksum is CRC-32 without its final inversion.
constexpr std::uint32_t kCrcStart = 0xffffffff;
constexpr std::uint32_t kPolynomial = 0xedb88320;

std::uint32_t dfu_crc(ByteView bytes) {
  std::uint32_t crc = kCrcStart;
  for (const std::uint8_t byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) {
      crc = crc >> 1 ^ (kPolynomial & -(crc & 1));
    }
  }
  return crc;
}

/// The offset from which `bytes` have this checksum. A CRC can be run
/// backwards, so one pass tries every offset.
std::optional<std::size_t> start_of_checksum(ByteView bytes,
                                             std::uint32_t crc) {
  for (std::size_t at = bytes.size(); at-- > 0;) {
    for (int bit = 0; bit < 8; ++bit) {
      crc = crc >> 31 != 0 ? (crc ^ kPolynomial) << 1 | 1 : crc << 1;
    }
    crc ^= bytes[at];
    if (crc == kCrcStart && at <= kLongestHeader) {
      return at;
    }
  }
  return std::nullopt;
}

std::string place_of(std::size_t offset) {
  return fmt::format("offset {:#x}", offset);
}

}  // namespace

bool has_dfu_suffix(ByteView contents) {
  return contents.size() >= kSuffixBytes &&
         proxy::as_text(contents.last(8)).starts_with("UFD");
}

ByteView checked_dfu(ByteView contents) {
  const std::uint32_t stated = proxy::load_le(contents.last(4));
  const ByteView summed = contents.first(contents.size() - 4);
  const std::uint32_t actual = dfu_crc(summed);
  const auto start = stated == actual ? 0 : start_of_checksum(summed, stated);
  if (!start || contents.size() - *start < kSuffixBytes) {
    throw UserError(
        "", "DFU suffix",
        fmt::format("bad checksum: it is {:#010x}, and should be {:#010x}",
                    stated, actual));
  }
  return contents.subspan(*start);
}

ByteView dfu_payload(ByteView contents) {
  const std::size_t length = contents[contents.size() - 5];
  if (length < kSuffixBytes || length > contents.size()) {
    throw UserError("", "DFU suffix",
                    fmt::format("its length cannot be {}", length));
  }
  return contents.first(contents.size() - length);
}

bool is_dfuse(ByteView contents) {
  return proxy::as_text(contents).starts_with("DfuSe\x01");
}

Image parse_dfuse(ByteView contents) {
  if (!has_dfu_suffix(contents)) {
    throw UserError("", place_of(contents.size()),
                    "truncated: the file ends without a DFU suffix");
  }
  const ByteView payload = dfu_payload(checked_dfu(contents));
  std::size_t at = 0;
  const auto take = [&](std::size_t size, std::string_view what) {
    if (size > payload.size() - at) {
      throw UserError("", place_of(at),
                      fmt::format("truncated: {} needs {} bytes, and {} remain",
                                  what, size, payload.size() - at));
    }
    at += size;
    return payload.subspan(at - size, size);
  };
  SegmentBuilder builder;
  for (int targets = take(kPrefixBytes, "the prefix").back(); targets > 0;
       --targets) {
    const ByteView target = take(kTargetPrefixBytes, "a target");
    if (!proxy::as_text(target).starts_with("Target")) {
      throw UserError("", place_of(at - target.size()),
                      "expected the signature 'Target'");
    }
    for (auto left = proxy::load_le(target.last(4)); left > 0; --left) {
      const std::string place = place_of(at);
      const ByteView header = take(8, "an element's header");
      builder.add(proxy::load_le(header.first(4)),
                  take(proxy::load_le(header.last(4)), "an element"), place);
    }
  }
  return {.segments = builder.segments()};
}

}  // namespace ringside::image

#pragma once

#include <string_view>

#include "harness/kinds/firmware/image/image.h"

// The parser of each format, for load.cc. Their UserErrors name no file. A
// parser of bytes may be called only on what its `is_` function accepts.

namespace ringside::image {

bool is_elf(proxy::ByteView contents);
Image parse_elf(proxy::ByteView contents);

/// These take text that proxy::decode_text has cleaned.
bool is_intel_hex(std::string_view text);
Image parse_intel_hex(std::string_view text);
bool is_srecord(std::string_view text);
Image parse_srecord(std::string_view text);

bool is_uf2(proxy::ByteView contents);
Image parse_uf2(proxy::ByteView contents);

bool is_dfuse(proxy::ByteView contents);
Image parse_dfuse(proxy::ByteView contents);

bool has_dfu_suffix(proxy::ByteView contents);
/// The file without any header that a vendor put in front after the suffix was
/// made. Throws unless the suffix's checksum is right for what is left.
proxy::ByteView checked_dfu(proxy::ByteView contents);
/// What comes before the suffix, of a file that has been checked.
proxy::ByteView dfu_payload(proxy::ByteView contents);

}  // namespace ringside::image

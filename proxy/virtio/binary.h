#pragma once

#include <string_view>

#include "proxy/bytes.h"
#include "proxy/virtio/steps.h"

namespace ringside::proxy::virtio {

/// A stored input starts with these bytes and then its version.
inline constexpr std::string_view kMagic = "\x02RV";
inline constexpr std::uint8_t kVersion = 3;
inline constexpr std::size_t kHeaderSize = kMagic.size() + 1;

/// The oldest version that can hold `steps`, which is the one that is written.
std::uint8_t version_for(const Steps& steps);

/// Any bytes decode: as version 1 unless the header says 2 or 3. Bytes missing
/// at the end count as zero, and decoding stops at kMaxSteps. `ends` gets the
/// offset after each step.
Steps decode(ByteView input, std::vector<std::size_t>* ends = nullptr);

/// decode(encode(steps)) == steps, within the limits in steps.h.
Bytes encode(Steps steps);

}  // namespace ringside::proxy::virtio

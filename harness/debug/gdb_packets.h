#pragma once

#include <optional>
#include <string>
#include <string_view>

// The framing of gdb's remote protocol.

namespace ringside::debug {

inline constexpr std::size_t kLargestPacket = 0x4000;

/// "$PAYLOAD#SUM", with the characters escaped that need it.
std::string frame_packet(std::string_view payload);

struct Packet {
  std::string payload;
  /// False for a wrong checksum, or more than kLargestPacket.
  bool intact = true;
};

/// Takes the first packet from `received`, and whatever comes before it.
std::optional<Packet> take_packet(std::string& received);

}  // namespace ringside::debug

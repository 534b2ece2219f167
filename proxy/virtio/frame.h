#pragma once

#include <cstdint>
#include <span>

namespace ringside::proxy::virtio {

enum class Repair : std::uint8_t {
  kChecksums,  ///< Leaves wrong lengths and offsets for the device to meet.
  kAll,
};

/// `packet` is a virtio-net header of 12 bytes and an Ethernet frame. Makes the
/// lengths and checksums of IPv4, IPv6, TCP, UDP and ICMP fit its size and
/// contents, and likewise the offloads that the header asks for. It goes as
/// deep as the headers are whole.
void repair_frame(std::span<std::uint8_t> packet, Repair what);

/// The same for a frame alone. False if it has no whole IP header.
bool repair_bare_frame(std::span<std::uint8_t> frame, Repair what);
/// Where the headers of a frame alone end. 0 if it is not IP.
std::size_t payload_offset(std::span<const std::uint8_t> frame);

}  // namespace ringside::proxy::virtio

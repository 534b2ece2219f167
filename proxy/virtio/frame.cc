#include "proxy/virtio/frame.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "proxy/bytes.h"

namespace ringside::proxy::virtio {
namespace {

using Span = std::span<std::uint8_t>;

/// Virtio 1.3, 5.1.6.
struct NetHeader {
  std::uint8_t flags;
  std::uint8_t segmentation;
  std::uint16_t headers_length;
  std::uint16_t segment_size;
  std::uint16_t checksum_start;
  std::uint16_t checksum_offset;
  std::uint16_t buffers;
};
constexpr std::uint8_t kNeedsChecksum = 1;
constexpr std::uint8_t kSegmentTcp4 = 1;
constexpr std::uint8_t kFragmentUdp = 3;
constexpr std::uint8_t kSegmentTcp6 = 4;
constexpr std::uint8_t kSegmentUdp = 5;
constexpr std::uint8_t kSegmentEcn = 0x80;
/// Small, so that a short payload makes several segments.
constexpr std::uint16_t kUsualSegment = 8;

constexpr std::uint8_t kIcmp = 1;
constexpr std::uint8_t kTcp = 6;
constexpr std::uint8_t kUdp = 17;
constexpr std::uint8_t kIcmp6 = 58;

struct Protocol {
  std::uint8_t number;
  std::uint16_t header_size;
  std::uint16_t checksum_offset;
};
constexpr Protocol kProtocols[] = {
    {kIcmp, 8, 2}, {kTcp, 20, 16}, {kUdp, 8, 6}, {kIcmp6, 4, 2}};

/// What an IP header says of the bytes after it.
struct Datagram {
  bool version6;
  std::uint8_t protocol;
  ByteView addresses;
  Span payload;
};

std::uint16_t load16(ByteView bytes, std::size_t at) {
  return bytes[at] << 8 | bytes[at + 1];
}

void store16(Span bytes, std::size_t at, std::uint16_t value) {
  bytes[at] = value >> 8;
  bytes[at + 1] = static_cast<std::uint8_t>(value);
}

/// The one's complement sum that IP's checksums are the inverse of.
std::uint16_t sum_of(ByteView bytes, std::uint64_t sum = 0) {
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    sum += i % 2 == 0 ? bytes[i] << 8 : bytes[i];
  }
  while (sum > 0xffff) {
    sum = (sum & 0xffff) + (sum >> 16);
  }
  return sum;
}

/// Gives nothing for a fragment, which holds only a part of its payload.
std::optional<Datagram> repair_ip4(Span ip, Repair what) {
  constexpr std::size_t kShortest = 20;
  constexpr std::uint16_t kFragmentBits = 0x3fff;
  const std::size_t size = ip.empty() ? 0 : (ip[0] & 0xf) * 4;
  if (size < kShortest || size > ip.size()) {
    return std::nullopt;
  }
  if (what == Repair::kAll) {
    store16(ip, 2, ip.size());
  }
  store16(ip, 10, 0);
  store16(ip, 10, ~sum_of(ip.first(size)));
  if ((load16(ip, 6) & kFragmentBits) != 0) {
    return std::nullopt;
  }
  // What lies past its length is the link's padding.
  const std::size_t length =
      std::clamp<std::size_t>(load16(ip, 2), size, ip.size());
  return Datagram{false, ip[9], ip.subspan(12, 8),
                  ip.first(length).subspan(size)};
}

std::optional<Datagram> repair_ip6(Span ip, Repair what) {
  constexpr std::size_t kSize = 40;
  // Hop-by-hop options, routing, and destination options.
  constexpr std::uint8_t kExtensions[] = {0, 43, 60};
  if (ip.size() < kSize) {
    return std::nullopt;
  }
  Datagram datagram{true, ip[6], ip.subspan(8, 32), ip.subspan(kSize)};
  Span& rest = datagram.payload;
  if (what == Repair::kAll) {
    store16(ip, 4, rest.size());
  }
  rest = rest.first(std::min<std::size_t>(load16(ip, 4), rest.size()));
  while (std::ranges::count(kExtensions, datagram.protocol) != 0 &&
         rest.size() >= 2) {
    datagram.protocol = rest[0];
    rest = rest.subspan(std::min<std::size_t>((rest[1] + 1) * 8, rest.size()));
  }
  return datagram;
}

std::optional<Datagram> repair_ip(Span frame, Repair what) {
  constexpr std::size_t kAddresses = 12;
  constexpr std::size_t kVlanTag = 4;
  for (std::size_t at = kAddresses; at + 2 <= frame.size(); at += kVlanTag) {
    switch (load16(frame, at)) {
      case 0x0800:
        return repair_ip4(frame.subspan(at + 2), what);
      case 0x86dd:
        return repair_ip6(frame.subspan(at + 2), what);
      case 0x8100:
      case 0x88a8:
        continue;
      default:
        return std::nullopt;
    }
  }
  return std::nullopt;
}

/// The header's first two fields say which offloads are wanted. The others
/// follow from the frame, in which the datagram's payload begins at `start`.
void fit_offloads(NetHeader& header, const Datagram& datagram,
                  const Protocol& protocol, std::size_t start) {
  const bool tcp = protocol.number == kTcp;
  if (header.segmentation != 0 && (tcp || protocol.number == kUdp)) {
    if (tcp) {
      header.segmentation = (header.segmentation & kSegmentEcn) |
                            (datagram.version6 ? kSegmentTcp6 : kSegmentTcp4);
    } else if (header.segmentation != kFragmentUdp) {
      header.segmentation = kSegmentUdp;
    }
    header.flags |= kNeedsChecksum;
    header.headers_length =
        start + (tcp ? (datagram.payload[12] >> 4) * 4 : protocol.header_size);
    header.segment_size =
        header.segment_size == 0 ? kUsualSegment : header.segment_size;
  }
  if ((header.flags & kNeedsChecksum) != 0) {
    header.checksum_start = start;
    header.checksum_offset = protocol.checksum_offset;
  }
}

void store_checksum(const Datagram& datagram, const Protocol& protocol,
                    bool offloaded) {
  const Span payload = datagram.payload;
  const std::uint16_t pseudo_header =
      protocol.number == kIcmp
          ? 0
          : sum_of(datagram.addresses, protocol.number + payload.size());
  // A device that is to finish the checksum finds this much of it there.
  store16(payload, protocol.checksum_offset, pseudo_header);
  if (!offloaded) {
    const std::uint16_t checksum = ~sum_of(payload);
    // In UDP, zero would mean that there is none.
    store16(payload, protocol.checksum_offset,
            checksum == 0 && protocol.number == kUdp ? 0xffff : checksum);
  }
}

const Protocol* protocol_of(const Datagram& datagram) {
  const auto* found =
      std::ranges::find(kProtocols, datagram.protocol, &Protocol::number);
  return found != std::end(kProtocols) &&
                 datagram.payload.size() >= found->header_size
             ? found
             : nullptr;
}

bool repair_with(NetHeader& header, Span frame, Repair what) {
  const auto datagram = repair_ip(frame, what);
  const Protocol* protocol = datagram ? protocol_of(*datagram) : nullptr;
  if (protocol == nullptr) {
    return datagram.has_value();
  }
  const Span payload = datagram->payload;
  if (what == Repair::kAll) {
    if (protocol->number == kUdp) {
      store16(payload, 4, payload.size());
    }
    fit_offloads(header, *datagram, *protocol, frame.size() - payload.size());
  }
  store_checksum(*datagram, *protocol, (header.flags & kNeedsChecksum) != 0);
  return true;
}

}  // namespace

void repair_frame(Span packet, Repair what) {
  if (NetHeader header{}; packet.size() >= sizeof header) {
    std::memcpy(&header, packet.data(), sizeof header);
    repair_with(header, packet.subspan(sizeof header), what);
    std::memcpy(packet.data(), &header, sizeof header);
  }
}

bool repair_bare_frame(Span frame, Repair what) {
  NetHeader none{};
  return repair_with(none, frame, what);
}

std::size_t payload_offset(ByteView frame) {
  Bytes copy = to_bytes(frame);
  const auto datagram = repair_ip(copy, Repair::kChecksums);
  const Protocol* protocol = datagram ? protocol_of(*datagram) : nullptr;
  return !datagram ? 0
                   : datagram->payload.data() - copy.data() +
                         (protocol != nullptr ? protocol->header_size : 0);
}

}  // namespace ringside::proxy::virtio

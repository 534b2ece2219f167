#include "proxy/pci/frames.h"

#include <array>

#include "proxy/virtio/frame.h"

namespace ringside::proxy::pci {
namespace {

using Mac = std::array<std::uint8_t, 6>;

constexpr Mac kOwnMac = {0x52, 0x54, 0x00, 0x12, 0x34, 0x56};
constexpr Mac kDestinations[] = {kOwnMac,
                                 kOwnMac,
                                 {0xff, 0xff, 0xff, 0xff, 0xff, 0xff},
                                 {0x01, 0x00, 0x5e, 0x00, 0x00, 0x01},
                                 {}};
/// Of the payload: short of the least, ordinary, the most, and too long.
constexpr std::size_t kPayloadSizes[] = {0, 4, 18, 18, 64, 200, 1460, 3000};
/// TCP, UDP, ICMP, and IPv6's routing and destination options.
constexpr std::uint8_t kProtocolNumbers[] = {6, 6, 17, 17, 1, 43, 60};

}  // namespace

Bytes random_frame(Random& random) {
  Bytes packet;
  const auto add = [&](ByteView bytes, std::size_t size = 0) {
    const std::size_t end = packet.size() + std::max(size, bytes.size());
    packet.insert(packet.end(), bytes.begin(), bytes.end());
    packet.resize(end);
  };
  add(random.pick(kDestinations));
  add(Mac{0x52, 0x55, 0x0a, 0x00, 0x02, 0x02});
  if (random.one_in(4)) {
    add(Bytes{0x81, 0x00, 0x00, static_cast<std::uint8_t>(random.below(3))});
  }
  const std::uint8_t protocol = random.pick(kProtocolNumbers);
  if (random.one_in(8)) {
    add(Bytes{0x08, 0x06, 0, 1, 0x08, 0, 6, 4, 0, 1}, 30);  // ARP
  } else if (random.one_in(3)) {
    add(Bytes{0x86, 0xdd, 0x60, 0, 0, 0, 0, 0, protocol, 64}, 42);
  } else {
    add(Bytes{0x08, 0x00, 0x45, 0, 0, 0, 0, 0, 0, 0, 64, protocol}, 22);
  }
  // As TCP's header, it has a length of five words, and acknowledges.
  add(Bytes{6, 0, 0, 80, 0, 0, 0, 0, 0, 0, 0, 0, 0x50, 0x10}, 20);
  packet.resize(packet.size() + random.pick(kPayloadSizes) -
                (random.one_in(8) ? 16 : 0));
  virtio::repair_bare_frame(packet, virtio::Repair::kAll);
  return packet;
}

}  // namespace ringside::proxy::pci

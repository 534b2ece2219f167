#include "proxy/virtio/transport.h"

#include "proxy/virtio/mmio_transport.h"
#include "proxy/virtio/pci_transport.h"

namespace ringside::proxy::virtio {

std::unique_ptr<Transport> make_transport(Bus& bus, Transport::Kind kind) {
  using enum Transport::Kind;
  if (kind == kPci) {
    return std::make_unique<PciTransport>(bus);
  }
  if (kind == kLegacy) {
    return std::make_unique<LegacyPciTransport>(bus);
  }
  return std::make_unique<MmioTransport>(bus, kind == kLegacyMmio);
}

Ring::Setup legacy_setup(GuestAddress start, std::uint16_t size) {
  const GuestAddress table{value_of(start) & -legacy::kPageSize};
  const GuestAddress available = table + size * kDescriptorSize;
  const GuestAddress end =
      available + kRingEntries + size * sizeof(std::uint16_t);
  return {false, size, table, available,
          GuestAddress{value_of(end + (legacy::kPageSize - 1)) &
                       -legacy::kPageSize}};
}

}  // namespace ringside::proxy::virtio

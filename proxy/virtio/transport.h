#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

#include "proxy/platform/bus.h"
#include "proxy/virtio/layout.h"
#include "proxy/virtio/ring.h"
#include "proxy/virtio/steps.h"

namespace ringside::proxy::virtio {

/// How a driver reaches a device, besides through RAM. Those on a bus remember
/// nothing, so a checkpoint need not hold them.
class Transport {
 public:
  enum class Kind : std::uint8_t { kPci, kLegacy, kMmio, kLegacyMmio };
  static constexpr std::array<std::string_view, 4> kKindNames = {
      "pci", "legacy", "mmio", "legacy-mmio"};

  /// What addresses that name the device's registers stand for.
  struct Places {
    GuestAddress common;
    GuestAddress config;
    GuestAddress notify;

    /// Of a PCI device on `platform`.
    static Places of_pci(const Platform& platform) {
      const GuestAddress bar{platform.pci_memory.start};
      return {bar + layout::kCommon, bar + layout::kConfig,
              bar + layout::kNotify};
    }
  };

  virtual ~Transport() = default;

  /// Makes a device that has just been powered on reachable.
  virtual void plug() = 0;

  /// A transport may ignore a space that it lacks, or put another in its place.
  virtual std::uint32_t read(Space space, std::uint16_t offset,
                             unsigned size) = 0;
  virtual void write(Space space, std::uint16_t offset, unsigned size,
                     std::uint32_t value) = 0;

  virtual void set_status(std::uint8_t status) = 0;
  /// Returns those that the transport could carry.
  virtual std::uint64_t set_features(std::uint64_t features) = 0;
  virtual void reset_queue(unsigned queue) = 0;
  /// The nearest ring to `wanted` that `enable_queue` can express.
  virtual Ring::Setup fit(unsigned /*queue*/, const Ring::Setup& wanted) {
    return wanted;
  }
  /// Whether a ring can start at another position than 0. No guest's can.
  [[nodiscard]] virtual bool can_resume() const { return false; }
  virtual void enable_queue(unsigned queue, const Ring::Setup& setup) = 0;
  virtual void kick(unsigned queue) = 0;

  virtual void set_vectors(const Vectors& /*vectors*/, unsigned /*queues*/,
                           GuestAddress /*messages*/) {}
  [[nodiscard]] virtual Places places() const { return Places::of_pci(kQ35); }
};

std::unique_ptr<Transport> make_transport(Bus& bus, Transport::Kind kind);

/// Virtio 1.3, 2.7.2: a legacy ring is one block, from the page of `start`.
Ring::Setup legacy_setup(GuestAddress start, std::uint16_t size);

}  // namespace ringside::proxy::virtio

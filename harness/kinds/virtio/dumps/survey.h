#pragma once

#include "harness/dump/open.h"
#include "harness/kinds/virtio/dumps/virtqueue.h"
#include "harness/target/capabilities.h"

namespace ringside::virtio_dump {

/// The virtqueues of a dump.
struct Survey {
  /// Throws UserError.
  explicit Survey(const target::DumpFiles& files);

  /// A sentence on what to try if no device was found.
  [[nodiscard]] std::string_view advice() const;

  dump::GuestDump dump;
  /// Null if it is a process's, and holds no guest.
  std::unique_ptr<Memory> memory;
  /// The layout that was taken for it, where the dump has no addresses.
  std::string layout;
  /// A ring that was found by its shape is a device of its own.
  std::vector<DumpedDevice> devices;
  /// Used rings that the guest's Linux has no record of.
  std::vector<Virtqueue> strays;
};

}  // namespace ringside::virtio_dump

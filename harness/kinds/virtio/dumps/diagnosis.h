#pragma once

#include "harness/kinds/virtio/dumps/virtqueue.h"

namespace ringside::virtio_dump {

struct Diagnosis {
  /// One word for programs: "idle", "receiving", "malformed", "not-notified",
  /// "not-completed", "pending", "not-interrupted" or "unreadable".
  std::string verdict;
  std::string text;
};

/// Who a queue is waiting for. A dump is one moment, so a busy queue looks the
/// same as one that is stuck.
Diagnosis diagnose(const Memory& memory, const DumpedDevice& device,
                   const Virtqueue& queue, const QueueState& state);

}  // namespace ringside::virtio_dump

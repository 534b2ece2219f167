#pragma once

#include <map>

#include "harness/kinds/virtio/dumps/virtqueue.h"
#include "proxy/virtio/steps.h"

namespace ringside::virtio_dump {

/// Moves a guest's buffers into our small machine. What overlapped still does,
/// and what was outside RAM, near its end or on its own rings still is.
class Placement {
 public:
  /// `buffers` are all that will be asked for.
  Placement(const Memory& memory, std::vector<Range> buffers);

  /// Nothing if any place will do, and the driver has room for it. That takes a
  /// buffer that is `offered_once`.
  std::optional<wire::Address> place(const Range& buffer,
                                     const wire::Ring::Setup& ring,
                                     bool offered_once);

  /// The longest buffer that there is room for.
  static constexpr std::uint64_t kRoom = 14 << 20;

 private:
  /// Buffers that overlap.
  struct Cluster {
    Range range;
    std::size_t members = 0;
    /// How far before the end of RAM it has been put.
    std::optional<std::uint64_t> place;
  };

  std::uint64_t allocate(const Range& range);

  const Memory& memory_;
  /// By start.
  std::map<std::uint64_t, Cluster> clusters_;
  std::uint64_t left_to_driver_ = 0;
  std::uint64_t allocated_ = 0;
};

}  // namespace ringside::virtio_dump

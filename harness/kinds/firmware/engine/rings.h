#pragma once

#include <optional>

#include "harness/kinds/firmware/engine/ring_formats.h"

namespace ringside::firmware {

/// Plays a controller that receives by DMA, through a ring of descriptors in
/// RAM. Each of the input's messages is a frame. For an input with no stream
/// of messages it does nothing.
class Rings {
 public:
  /// The descriptor that the controller looks at next.
  struct Place {
    std::uint32_t first = 0;
    std::uint32_t descriptor = 0;
  };

  struct State {
    /// Once they have been recognised.
    std::optional<RingPair> rings;
    Place receiving;
    Place sending;
  };

  explicit Rings(Core& core) : core_(core) {}

  /// Whether a frame could arrive now.
  bool has_room() { return has_room_near(std::nullopt); }
  void receive();
  /// Before the first read after an interrupt. If that is of the controller's
  /// status, a frame was the cause.
  void receive_for(std::uint32_t address);
  /// Hands back the descriptors that the firmware has given to be sent.
  void finish_sending();
  void note_write(std::uint32_t address);

  State state;

 private:
  bool has_room_near(std::optional<std::uint32_t> address);
  [[nodiscard]] std::optional<RingPair> find(
      std::optional<std::uint32_t> near) const;
  [[nodiscard]] bool is_ours(const firmware_config::Ring& ring,
                             const Place& place) const;
  void hand_back(const firmware_config::Ring& ring, Place& place);
  void deliver(const firmware_config::Ring& ring);

  Core& core_;
};

}  // namespace ringside::firmware

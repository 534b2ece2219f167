#pragma once

#include "proxy/compare/input_to_state.h"
#include "proxy/pci/feedback.h"

namespace ringside::proxy::pci {

/// A longer read gets a short pattern, repeated.
inline constexpr std::size_t kLongestDescriptor = 128;

/// Makes up the parts of steps, from what is known of the device.
class Values {
 public:
  Values(const Layout& layout, std::span<const Feedback::Run> runs,
         std::span<const HostEvent> events, const compare::InputToState& guide);

  /// Those that `step` never makes.
  [[nodiscard]] std::span<const HostEvent> costly_events() const {
    return costly_events_;
  }

  /// With no answers.
  Step step(Random& random) const;
  /// A tiny number to the first register of its kind, as a driver rings the
  /// doorbell of its first queue.
  Step plain_write(Random& random) const;
  static std::uint64_t wait(Random& random);
  /// For a field of `size` bytes.
  std::uint64_t number(unsigned size, Random& random) const;
  /// `old`, changed a little or altogether.
  std::uint64_t vary(std::uint64_t old, unsigned size, Random& random) const;
  /// Mostly into a small window of RAM, so that inputs dirty the same few
  /// pages; sometimes into the device's own registers.
  std::uint64_t pointer(Random& random) const;
  /// The start of a page in that window.
  std::uint64_t pointer_to_ram(Random& random) const;
  /// For a DMA read of `size` bytes.
  Answer answer(std::size_t size, Random& random) const;
  /// Where `pointer` points in the RAM that a `memory` step can write.
  [[nodiscard]] std::optional<std::uint64_t> in_low_ram(
      std::uint64_t pointer) const;
  /// Changes one field.
  void vary(Bytes& data, Random& random) const;

 private:
  /// With what the register reads as, if that is known.
  Feedback::Run choose_register(Random& random) const;
  Step config_step(Random& random) const;
  Step host_step(Random& random) const;

  Layout layout_;
  std::vector<Register> bars_;
  std::vector<std::vector<Feedback::Run>> kinds_;
  std::vector<HostEvent> events_;
  std::vector<HostEvent> costly_events_;
  const compare::InputToState& input_to_state_;
};

}  // namespace ringside::proxy::pci

#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "harness/kinds/firmware/config/config.h"
#include "harness/kinds/firmware/engine/feed.h"
#include "harness/kinds/firmware/engine/written.h"

namespace ringside::firmware {

/// The firmware's store to a peripheral.
struct RegisterWrite {
  std::uint32_t address = 0;
  std::uint32_t value = 0;
  /// The number of the exception being handled, or 0.
  std::uint32_t exception = 0;
  std::uint32_t sp = 0;
};

/// Fills the buffers whose addresses firmware writes to peripherals, from the
/// input's stream for that register. Without such a stream it does nothing.
///
/// A faithful input's transfer waits until it is started: until the firmware
/// has written both its address and its count, or one of them and then another
/// register of the controller. In between, the two need not belong together.
class Dma {
 public:
  struct Transfer {
    std::uint32_t buffer = 0;
    std::uint32_t count = 0;
    bool due = false;
    bool repeats = false;
  };

  struct Channel {
    std::uint32_t address = 0;  ///< Of the register.
    std::uint32_t buffer = 0;
    /// By the target file, or 0.
    std::uint32_t stated_size = 0;
    bool armed = false;

    /// What has been written since the last start, and by which exception.
    bool new_buffer = false;
    bool new_count = false;
    std::uint16_t exception = 0;
    /// The buffer may lie on a stack.
    bool is_local = false;
    /// Its address came from the input, by way of another register.
    bool is_invented = false;
    bool was_started = false;
    Transfer started;
  };

  struct State {
    std::array<Channel, 12> channels;
    bool any_armed = false;
    /// The last value from the input that lay in RAM, for a few writes more.
    std::uint32_t invented = 0;
    std::uint32_t writes_to_go = 0;
  };

  using Store = std::function<void(std::uint32_t, proxy::ByteView)>;

  Dma(const firmware_config::Config& config, Store store);

  [[nodiscard]] bool is_buffer(std::uint32_t value) const {
    return room_at(value) != 0;
  }
  /// `written` has it already.
  void note_write(State& state, const Written& written,
                  const RegisterWrite& write) const;
  /// What a faithful input's `value` for a register reads as.
  std::uint32_t answer(State& state, const Written& written,
                       std::uint32_t address, std::uint32_t value) const;
  /// Whether the register tells how far a transfer has come.
  static bool counts(const State& state, const Written& written,
                     std::uint32_t address) {
    return counted_by(state, written, address) != nullptr;
  }
  /// Fills the buffers that were given since the last time. `again` adds the
  /// others, as a circular transfer does, unless they may be on the stack.
  void transfer(State& state, const Written& written, Feed& feed,
                bool again) const;

 private:
  static const Channel* counted_by(const State& state, const Written& written,
                                   std::uint32_t address);
  [[nodiscard]] std::uint32_t room_at(std::uint32_t buffer) const;
  void point(State& state, Channel& channel, const RegisterWrite& write) const;

  std::vector<firmware_config::Range> ram_;
  std::optional<std::vector<std::uint32_t>> allowed_;
  std::map<std::uint32_t, std::uint32_t> sizes_;
  std::uint32_t initial_sp_;
  Store store_;
};

}  // namespace ringside::firmware

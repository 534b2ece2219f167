#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "harness/kinds/firmware/engine/peripherals.h"
#include "proxy/random.h"

namespace ringside::firmware {

/// Plays a chip behind SPI or I2C while its driver waits for it. The chip's
/// registers all come through one byte of the controller's, so only what the
/// driver has just sent tells them apart. A driver that asks the same again
/// mostly waits to read back what it has set, or what ended that wait before.
class ChipReplies {
 public:
  void begin_run() { tried_.clear(); }
  /// For a read of the controller's register at `address`. Nothing if any byte
  /// will do.
  std::optional<std::uint8_t> reply(const Peripherals::State& state,
                                    std::uint32_t address,
                                    proxy::Random& random);

 private:
  struct Reply {
    std::uint64_t question;
    std::uint8_t value;
  };

  /// In the last round of the wait that is under way.
  std::vector<Reply> tried_;
  std::uint32_t sent_count_ = 0;
  /// By the question, the values that have ended a wait.
  std::unordered_map<std::uint64_t, proxy::Bytes> endings_;
};

}  // namespace ringside::firmware

#pragma once

#include <cstdint>
#include <optional>

#include "harness/kinds/firmware/config/config.h"

namespace ringside::firmware {

/// The registers of an RP2040 or an RP2350 that compute, and so can be no
/// input: the core's number, the locks, and the divider that does all of an
/// RP2040's division. The second core never runs, and only echoes its FIFO, as
/// it does while it waits to be started.
class Rp2Sio {
 public:
  /// Nothing for any other register.
  std::optional<std::uint32_t> read(std::uint32_t address,
                                    firmware_config::Chip::StandIns chip);
  void write(std::uint32_t address, std::uint32_t value);

 private:
  void divide(bool is_signed);

  std::uint32_t dividend_ = 0;
  std::uint32_t divisor_ = 0;
  std::uint32_t quotient_ = 0;
  std::uint32_t remainder_ = 0;
  /// A result has not been read, so a handler must save it.
  bool dirty_ = false;
  std::uint32_t fifo_ = 0;
};

}  // namespace ringside::firmware

#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "harness/kinds/firmware/chip/call.h"
#include "harness/kinds/firmware/chip/nrf_interrupts.h"
#include "harness/kinds/firmware/chip/rp2_sio.h"
#include "harness/kinds/firmware/config/config.h"

namespace ringside::firmware {

class Core;

/// Stands in for what firmware relies on and no image holds: the chip's ROM,
/// factory pages, flash controller and helper circuits, and a debugger that
/// answers semihosting. None of it takes input, or touches the host.
class StandIns {
 public:
  /// Saved and restored with the machine.
  struct State {
    Rp2Sio sio;
    NrfInterrupts nrf;
  };

  StandIns(Core& core, const firmware_config::Config& config)
      : core_(core), config_(config) {}

  /// Fills ROM and factory pages. Call it before the image is loaded.
  void load();

  /// Whether there are instructions of ours there, for the core to run.
  [[nodiscard]] bool has_code_at(std::uint32_t address) const;
  /// Whether the core must stop before this instruction of the firmware's.
  [[nodiscard]] bool replaces(std::uint32_t address) const;
  /// With the core stopped at `address`: does what is due there, and moves the
  /// core on. Nothing if that is no place of ours.
  std::optional<Call::Then> carry_out(std::uint32_t address);

  /// Nothing for a register that is not ours.
  std::optional<std::uint32_t> read(std::uint32_t address) {
    return has_sio()  ? state.sio.read(address, config_.chip.stand_ins)
           : is_nrf() ? state.nrf.read(address)
                      : std::nullopt;
  }
  /// False if the chip cannot have that interrupt now.
  [[nodiscard]] bool may_raise(std::uint32_t irq) const {
    return !is_nrf() || state.nrf.may_raise(irq);
  }
  /// True if it unlocks the flash.
  bool write(std::uint32_t address, std::uint32_t value);

  State state;
  /// Lines for the user, on calls that were only partly carried out.
  std::set<std::string> remarks;

 private:
  [[nodiscard]] bool has_sio() const {
    using enum firmware_config::Chip::StandIns;
    return config_.chip.stand_ins == kRp2040 ||
           config_.chip.stand_ins == kRp2350;
  }
  [[nodiscard]] bool is_nrf() const {
    return config_.chip.stand_ins == firmware_config::Chip::StandIns::kNrf;
  }
  std::optional<Call> call_rom(std::uint32_t address);
  Call replace_instruction(std::uint32_t address);

  Core& core_;
  const firmware_config::Config& config_;
};

}  // namespace ringside::firmware

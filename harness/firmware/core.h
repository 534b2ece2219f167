#pragma once

#include <libqemu_firmware.h>

#include <map>
#include <optional>
#include <string>
#include <unordered_set>

#include "harness/firmware/peripherals.h"
#include "harness/image/image.h"
#include "harness/qemu/machine.h"
#include "harness/snapshot/memory.h"

namespace ringside::firmware {

/// A Cortex-M in libqemu with an image loaded: the generic machine or a board.
class Core {
 public:
  struct Saved {
    snapshot::Memory::Checkpoint memory;
    Peripherals::State peripherals;
  };

  /// Leaves it at reset. Throws UserError if the image does not fit the board.
  Core(const std::string& flavour, const image::Image& image,
       const firmware_config::Config& config);

  [[nodiscard]] const firmware_config::Config& config() const {
    return config_;
  }
  /// For calls that cannot fail. `run` and `skip` can.
  [[nodiscard]] const LibqemuFirmware& qemu() const { return qemu_; }
  qemu::Machine& machine() { return machine_; }
  [[nodiscard]] const qemu::Machine& machine() const { return machine_; }
  Peripherals& peripherals() { return peripherals_; }
  [[nodiscard]] std::size_t map_size() const { return setup_.map_size; }

  /// After a fault of QEMU's own, both do nothing.
  LibqemuEvent run(std::uint64_t count);
  void skip(std::uint64_t count);

  [[nodiscard]] LibqemuRegisters registers() const;
  /// Nothing outside flash and RAM.
  [[nodiscard]] std::optional<std::uint32_t> word_at(
      std::uint32_t address) const;
  /// Through an alias, the region behind it. Null if nothing is mapped there.
  [[nodiscard]] const firmware_config::Region* region_at(
      std::uint32_t address) const;
  [[nodiscard]] bool may_execute(std::uint32_t address) const;

  /// Adds or takes away a stop, besides the target's own. No restore undoes it.
  void watch(std::uint32_t address, bool watching);

  Saved save();
  void restore(const Saved& saved);

  /// What a board's serial port has sent.
  std::string serial_output;
  /// The sizes of all blocks translated so far, by address.
  std::map<std::uint32_t, std::uint32_t> blocks;

 private:
  void describe_machine();
  void connect();
  void load(const image::Image& image);
  bool allow_flash_write(std::uint32_t address);

  const firmware_config::Config& config_;
  qemu::Machine machine_;
  const LibqemuFirmware& qemu_;
  Peripherals peripherals_;
  std::vector<LibqemuRegion> regions_;
  std::unordered_set<std::uint32_t> stops_;
  std::unordered_set<std::uint32_t> watched_;
  LibqemuSetup setup_{};
  std::optional<snapshot::Memory> memory_;
};

}  // namespace ringside::firmware

#pragma once

#include <libqemu_firmware.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>

#include "harness/kinds/firmware/chip/stand_ins.h"
#include "harness/kinds/firmware/engine/peripherals.h"
#include "harness/kinds/firmware/engine/rings.h"
#include "harness/kinds/firmware/engine/tracer.h"
#include "harness/kinds/firmware/image/image.h"
#include "harness/qemu/machine.h"
#include "harness/snapshot/memory.h"

namespace ringside::firmware {

/// The bits of xPSR that hold the number of the exception being handled.
inline constexpr std::uint32_t kExceptionNumber = 0x1ff;

/// A Cortex-M in libqemu with an image loaded: the generic machine or a board.
class Core {
 public:
  struct Saved {
    snapshot::Memory::Checkpoint memory;
    Peripherals::State peripherals;
    Feed::Position position;
    std::string serial_output;
    StandIns::State stand_ins;
    Rings::State rings;
  };

  /// What the firmware has shown of its chip, by its stores. No restore undoes
  /// it.
  struct Expectations {
    bool counts_priority_bits = false;
    std::uint32_t mpu_regions = 0;
    /// The addresses of the words that it has programmed in option pages.
    std::set<std::uint32_t> option_words;
  };

  /// Leaves it at reset. Throws UserError if the image does not fit the board.
  Core(const std::string& flavour, const image::Image& image,
       const firmware_config::Config& config);

  [[nodiscard]] const firmware_config::Config& config() const {
    return config_;
  }
  [[nodiscard]] const image::Image& image() const { return image_; }
  /// A line for each part of the image that a board has no memory for.
  [[nodiscard]] const std::vector<std::string>& left_out() const {
    return left_out_;
  }
  /// For calls that cannot fail. `run` and `skip` can.
  [[nodiscard]] const LibqemuFirmware& qemu() const { return qemu_; }
  qemu::Machine& machine() { return machine_; }
  [[nodiscard]] const qemu::Machine& machine() const { return machine_; }
  Peripherals& peripherals() { return peripherals_; }
  Rings& rings() { return rings_; }
  StandIns& stand_ins() { return stand_ins_; }
  [[nodiscard]] const StandIns& stand_ins() const { return stand_ins_; }
  [[nodiscard]] std::size_t map_size() const { return setup_.map_size; }
  Feed& feed() { return peripherals_.feed; }
  [[nodiscard]] const Feed& feed() const { return peripherals_.feed; }

  /// After a fault of QEMU's own, both do nothing.
  LibqemuEvent run(std::uint64_t count);
  void skip(std::uint64_t count);

  [[nodiscard]] LibqemuRegisters registers() const;
  /// r0 to r14. A tracer may change them at the start of a block.
  [[nodiscard]] std::uint32_t* live_registers() const { return live_.r; }
  /// The number of the exception being handled, or 0.
  [[nodiscard]] std::uint32_t exception() const { return *live_.exception; }
  /// What the last instruction that set the zero flag had computed.
  [[nodiscard]] std::uint32_t flags_result() const {
    return *live_.flags_result;
  }
  /// For a tracer: the number of the first comparison in the block that begins.
  /// A helper's differ from caller to caller.
  [[nodiscard]] std::uint32_t first_site(std::uint32_t block) const;
  /// Nothing outside flash and RAM.
  [[nodiscard]] std::optional<std::uint32_t> word_at(
      std::uint32_t address) const;
  /// Empty unless all of them are in flash and RAM.
  [[nodiscard]] proxy::Bytes bytes_at(std::uint32_t address,
                                      std::size_t size) const;
  /// Through an alias, the region behind it. Null if nothing is mapped there.
  [[nodiscard]] const firmware_config::Region* region_at(
      std::uint32_t address) const;
  /// The bytes of the translated block that starts there. Empty if none does.
  [[nodiscard]] proxy::Bytes code_of(std::uint32_t block) const;
  [[nodiscard]] bool may_execute(std::uint32_t address) const;
  [[nodiscard]] bool branches_to_itself(std::uint32_t address) const;
  [[nodiscard]] bool is_ram(std::uint32_t address) const;
  void store(std::uint32_t address, proxy::ByteView bytes) {
    if (!bytes.empty()) {
      qemu_.store(address, bytes.data(), bytes.size());
    }
  }

  /// Stores the first `size` bytes of the message that was last taken, if the
  /// address is in RAM.
  void receive(std::uint32_t address, proxy::ByteView message,
               std::size_t size);

  /// As the chip's flash controller would. It does nothing outside flash, or
  /// to the image's own code.
  void program_flash(std::uint32_t address, proxy::ByteView bytes);
  /// Adds to the firmware's output.
  void print(proxy::ByteView text);

  /// Between two runs. A restore leaves tracers as they are.
  void trace(Tracer& tracer, bool wanted);

  [[nodiscard]] std::size_t saved_bytes() const {
    return memory_->saved_bytes();
  }
  /// Adds or takes away a stop, besides the target's own. No restore undoes it.
  void watch(std::uint32_t address, bool watching);

  Saved save();
  void restore(const Saved& saved);

  /// What a board's serial port has sent.
  std::string serial_output;
  /// The sizes of all blocks translated so far, by address.
  std::map<std::uint32_t, std::uint32_t> blocks;
  /// How many translations there have been. Code that has changed cannot run
  /// without one more.
  std::uint64_t translations = 0;
  Expectations expectations;

 private:
  void describe_machine();
  void connect();
  void connect_tracers();
  void load(const image::Image& image);
  bool allow_flash_write(std::uint32_t address, proxy::ByteView bytes);
  void note_system_write(std::uint32_t address, std::uint32_t value);

  const image::Image& image_;
  const firmware_config::Config& config_;
  qemu::Machine machine_;
  const LibqemuFirmware& qemu_;
  Peripherals peripherals_;
  StandIns stand_ins_{*this, config_};
  Rings rings_{*this};
  std::vector<LibqemuRegion> regions_;
  std::vector<LibqemuHelper> helpers_;
  std::vector<std::string> left_out_;
  std::unordered_set<std::uint32_t> stops_;
  std::unordered_set<std::uint32_t> watched_;
  LibqemuSetup setup_{};
  LibqemuLive live_{};
  std::vector<Tracer*> tracers_;
  LibqemuTracer tracing_{};
  std::optional<snapshot::Memory> memory_;
};

}  // namespace ringside::firmware

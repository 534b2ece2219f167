#pragma once

#include "harness/kinds/firmware/boot/start_up.h"
#include "harness/kinds/firmware/config/load.h"
#include "harness/kinds/firmware/dumps/scene.h"
#include "harness/kinds/firmware/engine/diagnosis.h"
#include "harness/kinds/firmware/engine/model.h"
#include "harness/kinds/firmware/engine/player.h"
#include "harness/kinds/firmware/search/freedoms.h"
#include "harness/target/search.h"

namespace ringside::firmware {

class InputSearch;

/// An image, booted to just before it first needs the fuzzer's input, or in the
/// state of a dump. To `explain` no input at all is then to explain the dump.
class FirmwareTarget final : public target::Target,
                             private target::Checkpoints,
                             private target::Prefixes,
                             private target::Search {
 public:
  enum class IfNoBoot { kThrow, kStayAtReset };

  /// With no model it makes one. What it throws is a UserError. `firmware` must
  /// outlive it.
  FirmwareTarget(const firmware_config::Firmware& firmware,
                 const std::string& model, const std::string& flavour,
                 IfNoBoot if_no_boot = IfNoBoot::kThrow);
  ~FirmwareTarget() override;

  [[nodiscard]] std::size_t map_size() const override {
    return core_.map_size();
  }
  void set_map(std::span<std::uint8_t> map) override { player_.set_map(map); }
  void reset() override { player_.to_start(); }
  target::Outcome run(proxy::ByteView input,
                      target::Patience patience) override;
  target::Execution explain(proxy::ByteView input,
                            target::Patience patience) override;
  bool reaches(proxy::ByteView input,
               const target::Execution& failure) override;
  [[nodiscard]] bool did_work() const override { return did_work_; }
  [[nodiscard]] std::string note() const override;
  /// A line a block: its address and size, in hex.
  void write_coverage(const support::Path& file) override;
  [[nodiscard]] target::Identity identity() const override {
    return {model_text_, core_.machine().library().qemu_version};
  }
  target::Checkpoints* checkpoints() override { return this; }
  target::Prefixes* prefixes() override { return this; }
  target::Search* search() override { return search_ ? this : nullptr; }

  /// How many blocks the machine has run since reset.
  [[nodiscard]] std::uint64_t blocks() const {
    return core_.qemu().progress().blocks;
  }

  // For a caller that runs the engine itself.
  Core& core() { return core_; }
  Engine& engine() { return player_.engine; }
  Diagnosis& diagnosis() { return diagnosis_; }
  [[nodiscard]] const firmware_config::Firmware& firmware() const {
    return firmware_;
  }
  /// Runs the generic machine from reset to the snapshot, with a map of its
  /// own.
  void replay_boot();
  /// Starts `input` from the current state, and runs nothing.
  void begin(proxy::ByteView input);
  /// Goes on with `input` in place of the last, from the same cursors.
  void replace_input(proxy::ByteView input);
  /// What to give Engine::resume. It lasts until the input changes.
  [[nodiscard]] Engine::Plan plan(target::Patience patience) const;

 private:
  target::Checkpoint checkpoint() override;
  void restore(const target::Checkpoint& checkpoint) override;

  std::span<const target::Stream> load(proxy::ByteView input) override;
  void rewind(const target::Checkpoint& checkpoint) override;
  target::Outcome resume(Listener& listener) override;
  void position(std::vector<target::Cursor>& cursors) const override;
  target::Checkpoint save() override { return checkpoint(); }
  [[nodiscard]] std::size_t saved_bytes() const override {
    return core_.saved_bytes();
  }

  bool take_query(proxy::ByteView input) override;
  void answer(proxy::ByteView input) override;
  void answer(Listener& listener) override;
  void note_run() override;

  void boot();
  /// Whether start-up has ended in a wait that the target's function ends.
  [[nodiscard]] bool waits_for_calls() const;
  /// Makes ready to call the target's function, if it has one.
  void finish_boot();
  void boot_board();
  /// Boots as far as it can, for what the dump lacks, and lays that over it.
  void boot_into_dump();
  /// Lines for the user on how the machine differs from the chip.
  [[nodiscard]] std::vector<std::string> notes() const;
  void set_input(proxy::ByteView input);
  [[nodiscard]] bool can_share_prefix() const;
  /// A brief plan that tells `listener` where the run can be saved.
  Engine::Plan plan_with(Listener& listener);
  target::Outcome finish(const Engine::Plan& plan);
  /// Tests the `doubt` that one run has raised, or finds another. It leaves the
  /// map as it is.
  void settle_doubt(Freedoms& freedoms, target::Execution& execution);

  const firmware_config::Firmware& firmware_;
  std::string model_text_;
  Model model_;
  std::uint64_t model_id_ = 0;
  Core core_;
  Player player_{core_};
  StartUp start_up_{player_};
  Diagnosis diagnosis_;
  /// Null without a dump.
  std::unique_ptr<chip_dump::Scene> scene_;
  proxy::Bytes boot_map_;
  std::uint64_t boot_blocks_ = 0;
  /// Surveyed when first needed.
  std::optional<Registers> boot_registers_;
  std::map<std::uint32_t, std::string> boot_writes_;
  std::string boot_output_;
  /// A board's input.
  proxy::Bytes serial_;
  target::Stream serial_stream_;
  /// Null unless our mutator drives this process.
  std::unique_ptr<InputSearch> search_;
  bool did_work_ = false;
  /// Of the last run.
  Ending ending_{};
};

}  // namespace ringside::firmware

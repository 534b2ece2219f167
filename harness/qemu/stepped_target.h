#pragma once

#include <optional>
#include <string>
#include <vector>
#include "harness/qemu/diagnosis.h"
#include "harness/qemu/machine.h"
#include "harness/qemu/machine_bus.h"
#include "harness/snapshot/memory.h"
#include "harness/target/prefixes.h"

namespace ringside::qemu {

/// Tells QEMU where the platform's BIOS is.
std::vector<std::string> with_firmware(const proxy::Platform& platform,
                                       std::vector<std::string> arguments);

/// A machine in QEMU whose input is a list of steps. A kind says how to decode
/// and apply one. Running, explaining, transcribing, prefixes and the debugger
/// all go through the one loop here, so they cannot differ.
class SteppedTarget : public target::Target,
                      private target::Checkpoints,
                      private target::Prefixes,
                      private target::Transcripts {
 public:
  [[nodiscard]] std::size_t map_size() const override { return map_size_; }
  void set_map(std::span<std::uint8_t> map) override {
    machine_.set_map(map_ = map);
  }
  void reset() final { restore(start_); }
  target::Outcome run(proxy::ByteView input, target::Patience patience) final;
  target::Execution explain(proxy::ByteView input,
                            target::Patience patience) override;
  /// Whether the function that failed runs in the step that failed.
  bool reaches(proxy::ByteView input,
               const target::Execution& failure) override;
  bool ends_later(proxy::ByteView input) final;
  [[nodiscard]] bool did_work() const override { return progress_.did_work; }
  void write_coverage(const support::Path& file) final;
  [[nodiscard]] target::Identity identity() const final {
    return {"", machine_.library().qemu_version};
  }
  Checkpoints* checkpoints() final { return this; }
  Prefixes* prefixes() final { return this; }
  Transcripts* transcripts() final { return this; }

  /// For a debugger: the next input is the part of a longer one that starts at
  /// this step.
  void continue_at(std::size_t number) { first_number_ = number; }
  Machine& machine() { return machine_; }
  MachineBus& bus() { return bus_; }
  [[nodiscard]] proxy::GuestAddress ram_start() const { return ram_start_; }

 protected:
  /// How far a run has come. It is saved and restored with the machine.
  struct Progress {
    std::size_t steps = 0;
    bool rejected = false;
    bool did_work = false;
  };

  /// An input as the prefix tree compares it.
  struct Boundaries {
    target::Stream stream;
    /// Where each step ends in it.
    std::vector<std::size_t> ends;
    /// Whether a last step that is cut short takes zeros for what it lacks.
    bool is_padded = true;
  };

  /// Boots QEMU. `coverage` has globs of the files whose edges go in the map.
  /// If it is empty, they are the folders of the devices that -device makes.
  SteppedTarget(const proxy::Platform& platform, const std::string& flavour,
                std::vector<std::string> arguments,
                const std::vector<std::string>& coverage);

  /// Before the snapshot: gives the map counters for what edges miss.
  void add_details();
  void visit_regions(std::function<void(const LibqemuMapping&)> visit);

  /// Ends start-up.
  void take_snapshot();

  /// Makes `input` the current one, and gives the number of its steps.
  /// `boundaries` may be null.
  virtual std::size_t decode(proxy::ByteView input, Boundaries* boundaries) = 0;
  virtual void apply(std::size_t step) = 0;
  /// "in step 3: ...", where `number` is what the user knows it by.
  [[nodiscard]] virtual std::string describe(std::size_t step,
                                             std::size_t number) const = 0;
  /// As `apply`, adding the commands that do the same.
  virtual void transcribe_step(std::size_t step,
                               proxy::qtest::Commands& commands) = 0;
  /// As `apply`, adding what is worth telling.
  virtual void explain_step(std::size_t step,
                            target::Execution& /*execution*/) {
    apply(step);
  }
  /// Whether the current input is too much for Patience::kBrief at a glance.
  [[nodiscard]] virtual bool is_heavy() const { return false; }
  virtual void after_run() {}
  /// Of what a kind keeps outside the machine.
  virtual target::Checkpoint save_driver() { return nullptr; }
  virtual void restore_driver(const target::Checkpoint& /*saved*/) {}

  /// `explain`, into an Execution that others may write to as well.
  void explain_into(target::Execution& execution, proxy::ByteView input,
                    target::Patience patience);

  /// Whether a virtio device has flagged itself broken.
  [[nodiscard]] bool broken() const {
    return machine_.library().device->broken();
  }
  /// The last line that QEMU printed, which is where a device says why.
  [[nodiscard]] std::string last_words() const;
  [[nodiscard]] std::size_t number_of(std::size_t step) const {
    return first_number_.value_or(1) + step;
  }

  target::Checkpoint checkpoint() final;
  void restore(const target::Checkpoint& checkpoint) final;

  Machine machine_;
  MachineBus bus_;
  std::span<std::uint8_t> map_;
  Progress progress_;
  /// The commands that lead from power-on to the snapshot.
  proxy::qtest::Commands setup_;
  /// Set only in a debugger.
  std::optional<std::size_t> first_number_;

 private:
  struct Saved {
    snapshot::Memory::Checkpoint memory;
    target::Checkpoint driver;
    Progress progress;
    std::int64_t work_left = 0;
  };

  std::span<const target::Stream> load(proxy::ByteView input) final;
  void rewind(const target::Checkpoint& checkpoint) final;
  target::Outcome resume(Listener& listener) final {
    return finish(target::Patience::kBrief, &listener);
  }
  void position(std::vector<target::Cursor>& cursors) const final;
  target::Checkpoint save() final { return checkpoint(); }
  [[nodiscard]] std::size_t saved_bytes() const final {
    return memory_->saved_bytes();
  }
  proxy::Bytes transcribe(proxy::ByteView input) final;

  void begin(proxy::ByteView input, target::Patience patience);
  /// Hands `take` each step that is left before `end`, until a fault.
  void play(std::size_t end, const auto& take);
  target::Outcome finish(target::Patience patience, Listener* listener);

  proxy::GuestAddress ram_start_;
  Diagnosis diagnosis_{machine_};
  std::optional<snapshot::Memory> memory_;
  target::Checkpoint start_;
  std::size_t map_size_ = 0;
  std::size_t step_count_ = 0;
  Boundaries boundaries_;
  /// In a flavour that counts lines: the edges that any input has taken.
  std::vector<bool> taken_;
};

}  // namespace ringside::qemu

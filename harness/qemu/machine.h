#pragma once

#include <libqemu.h>

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "harness/qemu/guard.h"
#include "harness/snapshot/tracker.h"
#include "harness/target/target.h"

namespace ringside::qemu {

/// A libqemu, loaded into this process for good. It keeps QEMU's output, counts
/// its work, and turns each way in which QEMU can end into a Fault.
class Machine {
 public:
  explicit Machine(const std::string& flavour);

  [[nodiscard]] const Libqemu& library() const { return *library_; }
  [[nodiscard]] const support::Path& path() const { return path_; }

  /// Throws UserError, with QEMU's words, if QEMU refuses the arguments.
  void boot(std::vector<std::string> arguments);

  /// Ends start-up, and returns the memory that holds the machine.
  std::vector<snapshot::Area> seal();

  void set_map(std::span<std::uint8_t> map) { meter_.map = map.data(); }

  /// A device may go over all memory of its own in one step, and then end.
  void allow_for_memory(std::uint64_t bytes);

  /// Forgets the last run's fault and output.
  void begin_run(target::Patience patience);
  /// Abandons this run after a few seconds, however little work it has counted.
  /// QEMU's core counts none, and may take long between two edges of a device.
  void limit_time();
  /// Lets this run go past the limit on work, for about as long as a user would
  /// wait for a plain QEMU.
  void go_by_time_alone();
  /// Whether a step of such a run has come near that limit.
  [[nodiscard]] bool has_worked_long() const { return has_worked_long_; }
  /// Unless patience is brief, each step has the whole limit to itself.
  void begin_step();

  /// What is left of brief patience, to go on from a checkpoint within a run.
  [[nodiscard]] std::int64_t work_left() const { return meter_.budget; }
  /// The rest of it.
  [[nodiscard]] std::int64_t work_done() const;
  void set_work_left(std::int64_t work) { meter_.budget = work; }

  /// Calls into the library, unless this run has already met a fault.
  template <typename Work>
  void call(const Work& work) {
    std::FILE* const own = std::exchange(stderr, library_errors_.get());
    guard_.call(work);
    stderr = own;
  }

  [[nodiscard]] const std::optional<Fault>& fault() const {
    return guard_.fault();
  }
  /// What the fault means for the run. Throws if it is the harness's failure.
  [[nodiscard]] target::Outcome outcome_of_fault() const;
  [[nodiscard]] const std::string& output() const { return output_; }
  /// The work of this step in edges, if it was more than brief patience allows.
  [[nodiscard]] std::optional<std::int64_t> slow_work() const;

 private:
  void log(std::string_view text);
  [[noreturn]] void stop(LibqemuStop why, const char* message);
  void budget_spent();
  [[nodiscard]] std::int64_t step_limit() const;
  [[nodiscard]] std::int64_t virtual_clock() const;
  /// What shows that a step at its limit would still end. Empty if nothing
  /// does.
  [[nodiscard]] std::string sign_of_progress() const;

  support::Path path_;
  const Libqemu* library_ = nullptr;
  std::vector<std::uint8_t> boot_map_;
  LibqemuMeter meter_{};
  LibqemuHost host_{};
  Guard guard_{meter_.budget};
  target::Patience patience_ = target::Patience::kFull;
  bool goes_by_time_ = false;
  bool has_worked_long_ = false;
  std::int64_t granted_ = 0;  ///< To this step so far.
  std::int64_t work_on_memory_ = 0;
  LibqemuMeter at_first_sample_{};
  std::int64_t clock_at_first_sample_ = 0;
  std::vector<Stack> samples_;
  std::string output_;
  /// For the shared libraries that QEMU uses, such as pixman.
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> library_errors_{nullptr,
                                                                  std::fclose};
  /// QEMU keeps pointers into these.
  std::vector<std::string> arguments_;
  std::vector<char*> argv_;
};

}  // namespace ringside::qemu

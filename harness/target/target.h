#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <variant>

#include "harness/support/files.h"
#include "harness/target/execution.h"
#include "proxy/bytes.h"

namespace ringside::target {

/// The input ran to its end.
struct Finished {};
/// The target flagged itself broken, as it should on such input.
struct Rejected {};
struct Crashed {};
struct Hung {};
/// Only with Patience::kBrief: stopped before it was known to be any of those.
struct Abandoned {};

using Outcome = std::variant<Finished, Rejected, Crashed, Hung, Abandoned>;

/// How much work an input may cause. Emulated targets count work, so their
/// limits fall at the same place in every run. Native ones use processor time.
enum class Patience {
  kBrief,  ///< A few milliseconds' worth.
  kHasty,  ///< Calls it a hang soon, for searches whose result is checked.
  kFull,   ///< Enough to tell slow work from a hang.
};

/// Opaque, and valid until its target is destroyed.
using Checkpoint = std::shared_ptr<const void>;

/// A capability of targets whose whole state can be saved.
class Checkpoints {
 public:
  virtual ~Checkpoints() = default;

  /// Both cost time in proportion to the memory that has changed.
  virtual Checkpoint checkpoint() = 0;
  virtual void restore(const Checkpoint& checkpoint) = 0;
};

/// A capability of targets whose run another tool can repeat.
class Transcripts {
 public:
  virtual ~Transcripts() = default;

  /// Runs `input`, and gives the qtest commands that do the same from power-on,
  /// in their stored form.
  virtual proxy::Bytes transcribe(proxy::ByteView input) = 0;
};

class Prefixes;
class Search;

/// What a started target says of itself. Both may be empty.
struct Identity {
  /// The text of the model in use, which inputs name.
  std::string model;
  std::string qemu_version;
};

/// Anything that can run inputs and be put back, exactly unless it is remote.
class Target {
 public:
  virtual ~Target() = default;

  /// The number of hit counters, which is a multiple of 64.
  [[nodiscard]] virtual std::size_t map_size() const = 0;
  /// Where runs add their coverage from now on. The caller clears it.
  virtual void set_map(std::span<std::uint8_t> map) = 0;

  /// Goes back to the snapshot that was taken after boot.
  virtual void reset() = 0;

  /// Applies an input, in its stored form, from the current state. The same
  /// state and input give the same outcome and coverage. After a crash or a
  /// hang, only a reset or a restore may follow.
  virtual Outcome run(proxy::ByteView input, Patience patience) = 0;

  /// As `run`, but watching, and so slower, and never brief. It leaves
  /// `coverage_hash` to the caller, who has the map.
  virtual Execution explain(proxy::ByteView input, Patience patience) = 0;

  /// Runs an input that once ended in `failure`, perhaps on an earlier build,
  /// and that no longer fails. True only on evidence that it still gets to the
  /// place that failed: without that, its passing does not show a fix.
  virtual bool reaches(proxy::ByteView /*input*/,
                       const Execution& /*failure*/) {
    return false;
  }

  /// Runs an input that hangs, with no limit on its work but a few seconds.
  /// True if it was only slow.
  virtual bool ends_later(proxy::ByteView /*input*/) { return false; }

  /// Whether the last run got as far as useful work, such as a whole request.
  [[nodiscard]] virtual bool did_work() const = 0;

  /// Writes what all runs so far have reached, for the coverage report.
  virtual void write_coverage(const support::Path& file) = 0;

  [[nodiscard]] virtual Identity identity() const { return {}; }

  /// Null if the target lacks the capability.
  virtual Checkpoints* checkpoints() { return nullptr; }
  virtual Prefixes* prefixes() { return nullptr; }
  virtual Search* search() { return nullptr; }
  virtual Transcripts* transcripts() { return nullptr; }

  /// A line for the user on how it is being run. It may change after a run.
  [[nodiscard]] virtual std::string note() const { return ""; }
};

}  // namespace ringside::target

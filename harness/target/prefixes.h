#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "harness/target/target.h"

namespace ringside::target {

/// A part of an input that is read from front to back. One that an input lacks
/// counts as empty.
struct Stream {
  std::uint64_t id = 0;
  proxy::ByteView bytes;
};

/// How much of a stream has had any effect on the target, looking ahead
/// included.
struct Cursor {
  std::uint64_t stream = 0;
  std::size_t consumed = 0;
  /// The target has acted on there being no more, or on the stream's length.
  bool saw_end = false;
};

/// A capability of targets that can be saved in the middle of an input, and go
/// on from there with another.
///
/// The contract: two inputs whose streams agree up to a `position` (and end
/// there too, where it saw the end) give the same state and coverage up to it.
/// So `load`, then `rewind` to where an agreeing input was saved, then `resume`
/// must equal `reset` and `run`. The caller puts back the prefix's coverage.
class Prefixes {
 public:
  virtual ~Prefixes() = default;

  class Listener {
   public:
    virtual ~Listener() = default;
    /// The target can be saved here, and its coverage so far is in the map.
    /// Best just before it takes more input. A call costs about 0.1 us, and
    /// 10 ns a cursor. Where these fall must depend on the input alone.
    virtual void at_step() = 0;
  };

  /// Chooses the next input, and touches nothing that `rewind` restores. The
  /// streams, like `input`, last until the next call. Throws as `run` does.
  virtual std::span<const Stream> load(proxy::ByteView input) = 0;

  /// Goes to a result of `save`, or to the snapshot after boot if it is null.
  virtual void rewind(const Checkpoint& checkpoint) = 0;

  /// Runs what is left of the loaded input, with Patience::kBrief.
  virtual Outcome resume(Listener& listener) = 0;

  /// Only within `at_step`: appends a cursor for each stream that has been used
  /// since the snapshot after boot.
  virtual void position(std::vector<Cursor>& cursors) const = 0;

  /// Only within `at_step`. It includes the run's own state: cursors, the work
  /// counted against its limits, and whatever the outcome will depend on.
  virtual Checkpoint save() = 0;

  /// The memory that all living checkpoints hold. Must be cheap.
  [[nodiscard]] virtual std::size_t saved_bytes() const = 0;
};

}  // namespace ringside::target

#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "harness/debug/debuggee.h"

namespace ringside::debug {

/// Moves a debuggee through time. The past is a chain of waypoints, each a
/// checkpoint. Between two of them the target only ran, so any moment there is
/// reached by restoring the first and running again.
class Timeline {
 public:
  struct Waypoint {
    Moment moment;
    target::Checkpoint state;
    std::shared_ptr<const Waypoint> previous;
    /// The moment that running leads to, before the user's change if any.
    Moment arrival;
    bool edited = false;
    bool ended = false;
  };
  using Past = std::shared_ptr<const Waypoint>;

  /// All that a branch is.
  struct Place {
    Past past;
    /// Edits that were gone back over, the nearest last. Running meets them
    /// again, unless a new edit comes first.
    std::vector<Past> future;
  };

  /// Whether the conditions that have fired are a reason to stop.
  using Judge = std::function<bool(Triggers&)>;

  explicit Timeline(Debuggee& debuggee);

  [[nodiscard]] bool ended() const { return ended_; }

  /// The present. Where the debuggee has an obstacle, the last waypoint.
  Place save();
  void load(const Place& place);

  /// `change` either throws or changes the debuggee.
  void edit(const std::function<void()>& change);

  Halt forward(Goal goal, Triggers& triggers, const Judge& judge);

  /// What the target has written while going forward, since the last call.
  std::string take_output() { return std::exchange(output_, {}); }

  /// Both are false if they came to the start of the run first.
  bool back(std::uint64_t steps);
  /// Goes to just before the last step that fired a condition, or to the last
  /// breakpoint, and leaves those conditions in `triggers`.
  bool reverse(Triggers& triggers, const Judge& judge);

 private:
  void mark(std::optional<Moment> edited_at = std::nullopt);
  void restore(const Past& waypoint);
  /// Makes the waypoint before the last the last.
  void retreat();
  /// From the last waypoint.
  void replay_to(const Moment& moment);
  Halt replay(const Goal& goal, Triggers& triggers);
  /// Puts everything back if `search` throws.
  bool searching(const std::function<bool()>& search);
  bool step_back(std::uint64_t steps);

  Debuggee& debuggee_;
  Place place_;
  std::string output_;
  bool ended_ = false;
  /// Whether it has run or changed since the last waypoint.
  bool moved_ = true;
};

}  // namespace ringside::debug

#include "harness/debug/timeline.h"

#include <algorithm>

#include "harness/debug/interrupt.h"
#include "proxy/error.h"

namespace ringside::debug {
namespace {

using proxy::UserError;
using Why = Halt::Why;

/// Waypoints thin out as a run grows, so that `back` runs again at most this
/// fraction of it and their memory grows only with its logarithm.
constexpr std::uint64_t kWaypointsPerDoubling = 64;

constexpr std::size_t kMostOutput = std::size_t{1} << 20;

bool is_breakpoint(const Condition& condition) {
  return condition.kind == Condition::Kind::kAddress;
}

}  // namespace

Timeline::Timeline(Debuggee& debuggee) : debuggee_(debuggee) { mark(); }

void Timeline::mark(std::optional<Moment> edited_at) {
  if (moved_ && !debuggee_.obstacle()) {
    const Moment now = debuggee_.now();
    place_.past = std::make_shared<Waypoint>(
        Waypoint{now, debuggee_.checkpoint(), place_.past,
                 edited_at.value_or(now), edited_at.has_value(), ended_});
    moved_ = false;
  }
}

void Timeline::restore(const Past& waypoint) {
  debuggee_.restore(waypoint->state);
  ended_ = waypoint->ended;
  moved_ = false;
  place_.past = waypoint;
}

void Timeline::retreat() {
  if (place_.past->edited) {
    place_.future.push_back(place_.past);
  }
  place_.past = Past(place_.past->previous);
}

Timeline::Place Timeline::save() {
  mark();
  return place_;
}

void Timeline::load(const Place& place) {
  restore(place.past);
  place_.future = place.future;
}

void Timeline::edit(const std::function<void()>& change) {
  if (ended_) {
    throw UserError("the run has ended here; go 'back' to change anything");
  }
  const Moment before = debuggee_.now();
  change();
  moved_ = true;
  place_.future.clear();
  mark(before);
}

Halt Timeline::forward(Goal goal, Triggers& triggers, const Judge& judge) {
  if (ended_) {
    throw UserError(
        "the run has ended here; go 'back', or 'switch' to another branch");
  }
  if (debuggee_.stride() == kNoLimit) {
    mark();
  }
  for (std::uint64_t steps = 0;;) {
    const std::uint64_t stride = std::max(
        debuggee_.stride(), debuggee_.now().ticks / kWaypointsPerDoubling);
    Goal leg{
        goal.steps == kNoLimit ? stride : std::min(goal.steps - steps, stride),
        goal.until};
    if (!place_.future.empty() &&
        (!goal.until ||
         place_.future.back()->arrival.ticks < goal.until->ticks)) {
      leg.until = place_.future.back()->arrival;
    }
    triggers.fired.clear();
    Halt halt = debuggee_.run(leg, triggers);
    moved_ = true;
    ended_ = halt.why == Why::kEnded;
    output_ += debuggee_.take_output().substr(0, kMostOutput - output_.size());
    if (halt.overshot) {
      while (place_.past->moment.ticks > halt.overshot->ticks) {
        retreat();
      }
      replay_to(*halt.overshot);
    }
    const bool stop = !triggers.fired.empty() && judge(triggers);
    if (halt.steps == stride) {
      mark();
    }
    while (!ended_ && !place_.future.empty() &&
           debuggee_.now() == place_.future.back()->arrival) {
      restore(place_.future.back());
      place_.future.pop_back();
      halt.why = halt.why == Why::kNeedsInput ? Why::kArrived : halt.why;
    }
    halt.steps = steps += halt.steps;
    if (halt.why > Why::kTriggered) {
      return halt;
    }
    if (stop || steps == goal.steps || ctrl_c_pressed() ||
        (goal.until && debuggee_.now() == goal.until)) {
      halt.why = stop                  ? Why::kTriggered
                 : steps == goal.steps ? Why::kStepped
                 : ctrl_c_pressed()    ? Why::kInterrupted
                                       : Why::kArrived;
      return halt;
    }
  }
}

Halt Timeline::replay(const Goal& goal, Triggers& triggers) {
  triggers.fired.clear();
  Halt halt = debuggee_.run(goal, triggers);
  debuggee_.take_output();
  moved_ = true;
  ended_ = halt.why == Why::kEnded;
  if (halt.why == Why::kInterrupted) {
    throw UserError("interrupted");
  }
  if (halt.why >= Why::kNeedsInput && debuggee_.now() != goal.until) {
    throw UserError(kDiverged);
  }
  return halt;
}

void Timeline::replay_to(const Moment& moment) {
  restore(place_.past);
  Triggers none;
  while (debuggee_.now() != moment) {
    replay({.until = moment}, none);
  }
}

bool Timeline::searching(const std::function<bool()>& search) {
  if (const auto obstacle = debuggee_.obstacle()) {
    throw UserError("it cannot go back from here: " + *obstacle);
  }
  const Place before = place_;
  const Place present = save();
  place_ = before;
  try {
    return search();
  } catch (const UserError&) {
    load(present);
    throw;
  }
}

bool Timeline::step_back(std::uint64_t steps) {
  for (Moment end = debuggee_.now();; retreat()) {
    restore(place_.past);
    if (const auto moment = debuggee_.before(end, steps)) {
      replay_to(*moment);
      return true;
    }
    end = place_.past->arrival;
    if (!place_.past->previous) {
      restore(place_.past);
      return false;
    }
  }
}

bool Timeline::back(std::uint64_t steps) {
  return searching([&] { return step_back(steps); });
}

bool Timeline::reverse(Triggers& triggers, const Judge& judge) {
  return searching([&] {
    const Moment present = debuggee_.now();
    for (Moment end = present;; retreat()) {
      restore(place_.past);
      std::optional<Moment> found;
      std::vector<Condition> fired;
      std::string cause;
      while (debuggee_.now() != end) {
        replay({.until = end}, triggers);
        if (debuggee_.now() == present) {
          std::erase_if(triggers.fired, is_breakpoint);
        }
        if (!triggers.fired.empty() && judge(triggers)) {
          found = debuggee_.now();
          fired = triggers.fired;
          cause = triggers.cause;
        }
        if (ctrl_c_pressed()) {
          throw UserError("interrupted");
        }
      }
      if (found) {
        replay_to(*found);
        if (std::none_of(fired.begin(), fired.end(), is_breakpoint)) {
          step_back(1);
        }
        triggers.fired = fired;
        triggers.cause = cause;
        return true;
      }
      end = place_.past->arrival;
      if (!place_.past->previous) {
        restore(place_.past);
        return false;
      }
    }
  });
}

}  // namespace ringside::debug

#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>

namespace ringside::worker {

/// Ends a corpus entry's turn once it has taken far longer than turns usually
/// do. A format only guesses what an input costs, and a few slow entries would
/// take most of a campaign's time.
class TurnClock {
 public:
  using Time = std::chrono::steady_clock::time_point;

  void begin(Time now) {
    if (last_ > began_) {
      const double taken = std::log(Seconds(last_ - began_).count() / worth_);
      usual_ += (taken - usual_) / std::min(++turns_, kMemory);
    }
    began_ = last_ = now;
    limit_ =
        Seconds(turns_ < kFewestTurns ? INFINITY : kSlack * std::exp(usual_));
  }

  /// Call before each mutation, for as long as the answer is no. `worth`
  /// is how long this turn is meant to be, in any unit.
  bool is_up(Time now, double worth = 1) {
    last_ = now;
    worth_ = worth;
    return last_ - began_ > limit_ * worth;
  }

 private:
  using Seconds = std::chrono::duration<double>;

  static constexpr double kSlack = 2;
  static constexpr unsigned kFewestTurns = 8;
  static constexpr unsigned kMemory = 64;

  Time began_;
  Time last_;
  Seconds limit_{INFINITY};
  double worth_ = 1;
  /// The mean of the turns' logarithms, which the slow ones hardly move.
  double usual_ = 0;
  unsigned turns_ = 0;
};

}  // namespace ringside::worker

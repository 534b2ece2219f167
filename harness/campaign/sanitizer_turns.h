#pragma once

#include <algorithm>
#include <cstdint>

namespace ringside::campaign {

/// Decides when a job fuzzes the sanitized build in place of the fast one.
///
/// The fast build finds new code sooner, and each input that it keeps is run
/// under the sanitizers anyway. But an overflow need not run any new code. So
/// once coverage has levelled off, mutants are worth more under the sanitizers.
class SanitizerTurns {
 public:
  /// `is_only_job`: then the fast build must get turns too.
  explicit SanitizerTurns(bool is_only_job) : is_only_job_(is_only_job) {}

  /// To be asked about once a second, with the fast build's edges so far.
  bool wants_sanitizers(double seconds, std::uint64_t edges) {
    if (seconds >= end_) {
      const bool is_level = edges <= edges_ + edges_ / kLevelShare;
      is_on_ = edges_ != 0 && is_level && !(is_on_ && is_only_job_);
      edges_ = edges;
      end_ = seconds + std::max(kShortestTurn, seconds / (is_on_ ? 8 : 4));
    }
    return is_on_;
  }

 private:
  /// Changing builds costs a job a second or two, to load the corpus again.
  static constexpr double kShortestTurn = 20;
  /// Growth of one part in so many is none.
  static constexpr std::uint64_t kLevelShare = 50;

  bool is_only_job_;
  bool is_on_ = false;
  double end_ = kShortestTurn;
  std::uint64_t edges_ = 0;
};

}  // namespace ringside::campaign

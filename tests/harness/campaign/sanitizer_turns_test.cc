#include "harness/campaign/sanitizer_turns.h"

#include <gtest/gtest.h>

namespace ringside::campaign {
namespace {

/// Of an hour.
double sanitized_share(bool is_only_job, auto edges_at) {
  SanitizerTurns turns(is_only_job);
  int sanitized = 0;
  for (int second = 0; second < 3600; ++second) {
    sanitized += turns.wants_sanitizers(second, edges_at(second)) ? 1 : 0;
  }
  return sanitized / 3600.0;
}

TEST(SanitizerTurns, LeaveAJobAloneWhileCoverageGrows) {
  EXPECT_EQ(sanitized_share(true, [](int second) { return 100 + second; }), 0);
  EXPECT_EQ(sanitized_share(false, [](int second) { return 100 + second; }), 0);
}

TEST(SanitizerTurns, TakeAThirdOfALoneJobOnceCoverageIsLevel) {
  EXPECT_NEAR(sanitized_share(true, [](int) { return 800; }), 0.33, 0.06);
}

TEST(SanitizerTurns, KeepOneOfSeveralJobsUntilCoverageGrowsAgain) {
  EXPECT_GT(sanitized_share(false, [](int) { return 800; }), 0.95);
  EXPECT_NEAR(
      sanitized_share(false, [](int second) { return std::max(second, 1800); }),
      0.55, 0.08);
}

}  // namespace
}  // namespace ringside::campaign

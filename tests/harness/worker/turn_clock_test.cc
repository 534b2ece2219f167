#include "harness/worker/turn_clock.h"

#include <gtest/gtest.h>

namespace ringside::worker {
namespace {

using namespace std::chrono_literals;

TEST(TurnClock, EndsOnlyATurnThatIsFarLongerThanUsual) {
  TurnClock clock;
  TurnClock::Time now{1s};
  for (int turn = 0; turn < 20; ++turn) {
    clock.begin(now);
    EXPECT_FALSE(clock.is_up(now += 10ms));
  }
  clock.begin(now);
  EXPECT_FALSE(clock.is_up(now + 15ms));
  EXPECT_TRUE(clock.is_up(now + 25ms));
}

TEST(TurnClock, EndsNoTurnUntilItHasSeenSome) {
  TurnClock clock;
  clock.begin(TurnClock::Time{1s});
  EXPECT_FALSE(clock.is_up(TurnClock::Time{1h}));
}

}  // namespace
}  // namespace ringside::worker

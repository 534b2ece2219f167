#include "harness/qemu/guard.h"

#include <gtest/gtest.h>

#include <ctime>

namespace ringside::qemu {
namespace {

using namespace std::chrono_literals;

/// Counts down as libqemu does.
void spend(volatile std::int64_t& budget) {
  while (budget > 0) {
    budget = budget - 1;
    // Work that is not counted.
    for (volatile int i = 0; i < 1000;) {
      i = i + 1;
    }
  }
}

TEST(Guard, EndsWorkThatIsCountedTooLightly) {
  std::int64_t budget = INT64_MAX;
  Guard guard(budget);
  guard.limit_time(200ms);
  EXPECT_FALSE(guard.is_out_of_time());
  guard.call([&] { spend(budget); });
  EXPECT_TRUE(guard.is_out_of_time());
  EXPECT_FALSE(guard.fault());

  guard.limit_time(std::nullopt);
  budget = 1000;
  guard.call([&] { spend(budget); });
  EXPECT_FALSE(guard.is_out_of_time());
}

TEST(Guard, GivesWorkThatIsCountedMoreTime) {
  std::int64_t budget = INT64_MAX;
  Guard guard(budget);
  guard.limit_time(100ms, 100);
  guard.call([&] {
    volatile std::int64_t& left = budget;
    const std::clock_t end = std::clock() + CLOCKS_PER_SEC / 2;
    while (left > 0 && std::clock() < end) {
      for (int i = 0; i < 100'000; ++i) {
        left = left - 1;
      }
    }
  });
  EXPECT_FALSE(guard.is_out_of_time());
}

}  // namespace
}  // namespace ringside::qemu

#include "harness/campaign/rota.h"

#include <gmock/gmock.h>

#include <map>

#include "proxy/error.h"

namespace ringside::campaign {
namespace {

using namespace std::chrono_literals;

TEST(Rota, GivesMostTurnsToWhatStillGainsAndStarvesNone) {
  std::vector<Standing> all = {
      {"flat"}, {"gaining"}, {.name = "broken", .error = "x"}};
  std::map<std::string, int> turns;
  for (int turn = 0; turn < 100; ++turn) {
    Standing& next = *next_in_turn(all);
    ++turns[next.name];
    next.take_turn(60, next.name == "flat"
                           ? 1000
                           : 1000 + next.edges / 990 + next.edges % 1000);
  }
  EXPECT_GT(turns["gaining"], 8 * turns["flat"]);
  EXPECT_GT(turns["flat"], 4);
  EXPECT_EQ(turns["broken"], 0);
  EXPECT_EQ(next_in_turn(std::span(all).last(1)), nullptr);
}

TEST(Rota, TurnsShrinkWithTheTime) {
  EXPECT_EQ(length_of_a_turn(8h, 80), 2min);
  EXPECT_EQ(length_of_a_turn(40min, 80), 20s);
  EXPECT_EQ(length_of_a_turn(400s, 80), 5s);
  EXPECT_EQ(length_of_a_turn(10s, 80), 5s);
  EXPECT_EQ(length_of_a_turn(std::nullopt, 80), 5min);
}

TEST(Rota, KeepsStandingsAndLosesOnlyADamagedOne) {
  const support::TemporaryFolder home;
  const Rota rota = Rota::establish(home.path() / "all");
  rota.save({"a", 7, 0.5, 12, "", coverage::Ratio{3, 4}});
  rota.save({"b", 9});
  support::write_file(rota.path() / "standings/b.json", "{");
  const std::vector<Standing> read = Rota::establish(rota.path()).standings();
  ASSERT_EQ(read.size(), 2U);
  EXPECT_EQ(read[0].weight, 0.5);
  EXPECT_EQ(read[0].branches->total, 4U);
  EXPECT_EQ(read[1].edges, 0U);
  EXPECT_THROW(Rota::establish(home.path()), proxy::UserError);
}

}  // namespace
}  // namespace ringside::campaign

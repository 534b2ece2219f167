#include "harness/worker/novelty.h"

#include <gtest/gtest.h>

namespace ringside::worker {
namespace {

proxy::Bytes map_with(std::initializer_list<std::pair<int, int>> counts) {
  proxy::Bytes map(192);
  for (const auto& [edge, hits] : counts) {
    map[edge] = hits;
  }
  return map;
}

TEST(Novelty, EachClassOfAnEdgeIsNewOnce) {
  for (const int edge : {0, 63, 64, 191}) {
    Novelty novelty(192);
    std::vector<int> firsts;
    for (int hits = 0; hits < 256; ++hits) {
      if (novelty.add(map_with({{edge, hits}}))) {
        firsts.push_back(hits);
      }
    }
    EXPECT_EQ(firsts, (std::vector{1, 2, 3, 4, 8, 16, 32, 128}));
  }
}

TEST(Novelty, CountsEachEdgeOnce) {
  Novelty novelty(192);
  novelty.add(map_with({{1, 1}, {100, 9}}));
  novelty.add(map_with({{1, 5}, {191, 1}}));
  novelty.add_failure(map_with({{7, 1}}));
  EXPECT_EQ(novelty.edges(), 3);
}

TEST(Novelty, AFailureIsNewByItsEdgesAndNotByTheirCounts) {
  Novelty novelty(192);
  EXPECT_TRUE(novelty.add(map_with({{1, 1}, {2, 1}})));
  EXPECT_TRUE(novelty.add_failure(map_with({{1, 1}, {2, 1}})));
  EXPECT_FALSE(novelty.add_failure(map_with({{1, 9}, {2, 1}})));
  EXPECT_TRUE(novelty.add_failure(map_with({{1, 1}})));
  EXPECT_TRUE(novelty.add_failure(map_with({{1, 1}, {3, 1}})));
  EXPECT_FALSE(novelty.add_failure(map_with({{1, 1}, {2, 1}, {3, 1}})));
  EXPECT_TRUE(novelty.add(map_with({{3, 1}})));
}

}  // namespace
}  // namespace ringside::worker

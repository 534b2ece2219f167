#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <set>

#include "harness/kinds/firmware/search/favoured_set.h"
#include "harness/kinds/firmware/search/origins.h"
#include "proxy/firmware/message_mutation.h"
#include "proxy/firmware/schedule.h"
#include "proxy/firmware/solver.h"

namespace ringside::proxy::firmware {
namespace {

using ringside::firmware::FavouredSet;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::size_t kMapSize = 128;

Bytes map_of(std::initializer_list<std::size_t> edges) {
  Bytes map(kMapSize);
  for (const std::size_t edge : edges) {
    map[edge] = 1;
  }
  return map;
}

std::string take_turn(FavouredSet& favoured, std::uint64_t effort,
                      unsigned shares = 1) {
  const ByteView input = favoured.next();
  favoured.begin_turn(Feedback::hash_of(input), shares);
  favoured.charge(effort);
  return std::string(as_text(input));
}

TEST(FavouredSet, SeesAShortcutOnlyToKnownEdgesAndForMuchLess) {
  FavouredSet favoured(kMapSize);
  favoured.offer(as_bytes("slow"), map_of({1, 70}), 100'000);
  EXPECT_THAT(favoured.shortcuts(map_of({2, 70}), 50'000), ElementsAre(70));
  EXPECT_THAT(favoured.shortcuts(map_of({2, 70}), 97'000), IsEmpty());
}

TEST(FavouredSet, DropsAnInputOnceOthersHaveAllItsEdgesForLess) {
  FavouredSet favoured(kMapSize);
  EXPECT_THAT(favoured.next(), IsEmpty());
  const auto parents = [&] {
    std::set<std::string> seen;
    for (int i = 0; i < 20; ++i) {
      seen.insert(take_turn(favoured, 1000));
    }
    return seen;
  };
  favoured.offer(as_bytes("slow"), map_of({1, 2}), 100'000);
  favoured.offer(as_bytes("slower"), map_of({1, 2}), 200'000);
  favoured.offer(as_bytes("one"), map_of({1}), 1000);
  EXPECT_THAT(parents(), ElementsAre("one", "slow"));
  favoured.offer(as_bytes("two"), map_of({2}), 1000);
  EXPECT_THAT(parents(), ElementsAre("one", "two"));
}

TEST(FavouredSet, SharesEffortAndNotTurns) {
  FavouredSet favoured(kMapSize);
  favoured.offer(as_bytes("cheap"), map_of({1}), 1000);
  favoured.offer(as_bytes("dear"), map_of({2}), 1000);
  int dear = 0;
  for (int i = 0; i < 100; ++i) {
    const bool is_dear = as_text(favoured.next()) == "dear";
    take_turn(favoured, is_dear ? 900'000 : 100'000);
    dear += is_dear ? 1 : 0;
  }
  EXPECT_NEAR(dear, 10, 2);
}

TEST(FavouredSet, GivesMoreToAnInputWithMoreShares) {
  FavouredSet favoured(kMapSize);
  favoured.offer(as_bytes("stack"), map_of({1}), 1000);
  favoured.offer(as_bytes("parser"), map_of({2}), 1000);
  int parser = 0;
  for (int i = 0; i < 100; ++i) {
    const bool is_parser = as_text(favoured.next()) == "parser";
    take_turn(favoured, 100'000, is_parser ? 9 : 1);
    parser += is_parser ? 1 : 0;
  }
  EXPECT_NEAR(parser, 90, 2);
}

TEST(Origins, TellAFramesPayloadFromItsHeadersAndFollowALength) {
  Random random(1);
  Bytes frame;
  while (frame.empty() || frame.back() != 0x30) {
    frame = frame_around(Bytes{0x30}, random);
  }
  frame[0] = 0x40;
  ringside::firmware::Origins origins;
  origins.received(0x100, frame, frame.size(), 7);
  origins.loaded(0x100, 0x40);
  EXPECT_FALSE(origins.is_payload(0x40));
  origins.loaded(0x100 + frame.size() - 1, 0x30);
  EXPECT_TRUE(origins.is_payload(0x30));
  EXPECT_EQ(origins.of_operand(0x32).origin, 7);
  EXPECT_EQ(origins.of_operand(0x32).back, 0);
  EXPECT_EQ(origins.of_operand(0x60).origin, 0);
}

TEST(Origins, TellParsedBytesFromCopiedAndSummedOnes) {
  ringside::firmware::Origins origins;
  for (std::uint32_t i = 0; i < 10; ++i) {
    origins.read(100 + i, 1 + i);
    origins.storing(0x2000 + i, 100 + i);
  }
  EXPECT_TRUE(origins.parsed(8).empty());
  origins.block(1);
  origins.loaded(0x2000, 100);
  for (std::uint32_t i = 1; i < 10; ++i) {
    origins.block(2);
    origins.loaded(0x2000 + i, 100 + i);
  }
  EXPECT_EQ(origins.parsed(8),
            (std::vector<ringside::proxy::firmware::Feedback::Source>{
                {10, 0}, {9, 0}, {8, 0}, {7, 0}, {1, 0}}));
}

TEST(Origins, FollowAByteThroughBuffersPastEqualOnes) {
  ringside::firmware::Origins origins;
  const auto later = [&] {
    for (int i = 0; i < 100; ++i) {
      origins.block(0);
    }
  };
  for (const std::uint32_t time : {1, 2, 3}) {
    origins.read(0x4e, time);
    origins.storing(0x100 + time, 0x4e);
    later();
  }
  EXPECT_EQ(origins.of_operand(0x4e).origin, 0);
  origins.loaded(0x102, 0x4e);
  origins.storing(0x200, 0x4e);
  later();
  origins.loaded(0x200, 0x4e);
  EXPECT_EQ(origins.of_operand(0x4e).origin, 2);
  EXPECT_EQ(origins.of_operand(0x4e - 0x69).origin, 2);
  later();
  origins.storing(0x200, 0x4e);
  origins.loaded(0x200, 0x4e);
  EXPECT_EQ(origins.of_operand(0x4e).origin, 0);
}

TEST(Schedule, LosesTheLastDeliveriesAndKeepsOtherEvents) {
  Streams input{.streams = {{Stream::kSchedule, {54, 4, 2, 54, 4, 9, 40, 1, 0}},
                            {4, Bytes(5)}}};
  const std::vector<Feedback::Taken> timeline = {
      {0, 3}, {1, 1}, {1, 1}, {1, 1}, {0, 3}, {1, 1}, {1, 1}, {0, 3}};
  drop_deliveries(input, timeline, 4, 3);
  EXPECT_THAT(input.streams[0].bytes,
              ElementsAre(54, 4, 1, Event::kSysTick, 4, 0, 40, 1, 0));
}

TEST(Solver, TriesEveryCaseOfAJumpTable) {
  constexpr std::uint32_t kFirst = 0x69;
  constexpr std::uint32_t kLast = 50;
  const Parent parent{.input = {.streams = {{4, {0xf0, 0x03, 0xf7}}}},
                      .uses = {{.width = 1, .role = Role::kData}},
                      .timeline = {{0, 1}, {0, 1}, {0, 1}}};
  const auto analyse = std::make_unique<Feedback>();
  analyse->comparisons.add({3, 0x100, 0x03, kFirst, true, true});
  analyse->comparisons.add({3, 0x101, 0x03 - kFirst, kLast, true, true});
  Random random(1);
  std::set<Bytes> children;
  for (const Solver::Edit& edit : Solver().solve(parent, *analyse, random)) {
    Streams child = parent.input;
    edit.apply(child);
    children.insert(child.streams[0].bytes);
  }
  for (std::uint8_t command = kFirst; command <= kFirst + kLast; ++command) {
    EXPECT_TRUE(children.contains({0xf0, command, 0xf7})) << int{command};
  }
}

}  // namespace
}  // namespace ringside::proxy::firmware

#include <gtest/gtest.h>

#include <memory>
#include <set>

#include "proxy/pci/edit.h"
#include "proxy/pci/focus.h"
#include "proxy/pci/format.h"
#include "proxy/pci/sweep.h"

namespace ringside::proxy::pci {
namespace {

constexpr std::uint64_t kJunk = 0x8877'6655'4433'2211;

/// A kind, the number of a queue, and an address.
Step request(std::uint8_t kind, std::uint8_t queue) {
  Bytes data(16);
  data[0] = kind;
  data[4] = queue;
  store_le(std::span(data).last(8), kJunk);
  return {.value = 1, .answers = {{.data = data}}};
}

const Bytes& data_of(const Step& step) { return step.answers.at(0).data; }

Bytes encode_script(std::string_view text) {
  return encode(parse_script(text));
}

class PciFocus : public testing::Test {
 protected:
  Random random_{1};
  compare::InputToState guide_{nullptr};
  Values values_{Layout{}, {}, {}, guide_};
  std::unique_ptr<Feedback::Edges> edges_ = std::make_unique<Feedback::Edges>();
  States states_;
  Focus focus_{edges_.get(), states_};
};

TEST_F(PciFocus, KeepsOnlyTheStepsBehindNewEdges) {
  // Each wait runs the edge of its number, but 9 only after 2.
  const auto cut_down = [&](const std::string& text) {
    focus_.begin(encode_script("ringside pci 2\n" + text));
    while (const auto trial = focus_.take_trial(values_, random_)) {
      EXPECT_TRUE(edges_->is_wanted);
      *edges_ = {.count = 16};
      for (const Step& step : decode(*trial)) {
        edges_->ran[step.value] = step.value != 9 ? 1 : edges_->ran[2];
      }
    }
    return Format().to_text(focus_.result().input);
  };
  const std::string first = "wait 1\nwait 2\nwait 3\n";
  EXPECT_EQ(cut_down(first), "ringside pci 2\n" + first);
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_EQ(cut_down(first + "wait 9\nwait 1\n"),
              "ringside pci 2\nwait 2\nwait 9\n");
  }
}

TEST_F(PciFocus, ShrinksOnlyTheValuesThatCostTime) {
  focus_.begin(encode_script(
      "ringside pci 2\nwrite bar0 0 4 0x4000400\nwrite bar0 4 4 0x400\n"));
  while (const auto trial = focus_.take_trial(values_, random_)) {
    *edges_ = {.count = 16};
    for (const Step& step : decode(*trial)) {
      edges_->ran[step.at.offset] = 1;
      edges_->work += step.at.offset == 0 ? 1000 + step.value % 0x1'0000 : 0;
    }
  }
  EXPECT_EQ(
      Format().to_text(focus_.result().input),
      "ringside pci 2\nwrite bar0 0x0 4 0xf000f\nwrite bar0 0x4 4 0x400\n");
}

TEST_F(PciFocus, BringsTheRequestThatTellsToTheFrontOfItsRing) {
  focus_.begin(encode_script(
      "ringside pci 2\nwrite bar0 0 4 3\ndma 01\ndma 07\ndma 02\n"));
  // A doorbell has so many requests served, and request 7 runs an edge.
  while (const auto trial = focus_.take_trial(values_, random_)) {
    *edges_ = {.count = 16};
    for (const Step& step : decode(*trial)) {
      edges_->work = 100 + static_cast<std::int64_t>(step.value);
      for (std::size_t i = 0; i < step.value && i < step.answers.size(); ++i) {
        edges_->ran[1] |= step.answers[i].data[0] == 7 ? 1 : 0;
      }
    }
  }
  EXPECT_EQ(Format().to_text(focus_.result().input),
            "ringside pci 2\nwrite bar0 0x0 4 0x1\n  dma 07\n");
}

/// A device on which kind 0x80 makes a queue from 1 to 4, and 0x90 uses one.
class QueueSearch : public PciFocus {
 protected:
  Steps focus_on(const Steps& steps) {
    focus_.begin(encode(steps));
    while (const auto trial = focus_.take_trial(values_, random_)) {
      edges_->count = 4;
      edges_->ran = {};
      std::set<std::uint8_t> queues;
      for (const Step& step : decode(*trial)) {
        const Bytes data = step.answers.empty() ? Bytes(16) : data_of(step);
        if (data[0] == 0x80 && data[4] >= 1 && data[4] <= 4) {
          queues.insert(data[4]);
          edges_->ran[1] = 1;
        } else if (data[0] == 0x90 && data[4] != 0) {
          edges_->ran[queues.contains(data[4]) ? 2 : 3] = 1;
        }
      }
    }
    return decode(focus_.result().input);
  }
};

TEST_F(QueueSearch, APieceGetsPlainValuesAndItsEntryKeepsItsOwn) {
  EXPECT_EQ(focus_on({Step{}, request(0x90, 3), Step{}}),
            Steps{request(0x90, 3)});
  const Bytes piece = data_of(decode(focus_.result().piece).at(0));
  EXPECT_EQ(piece[0], 0x90);
  EXPECT_EQ(piece[4], 1);
  EXPECT_TRUE(states_.empty());
}

TEST_F(QueueSearch, WhatALastStepNeedsBecomesAPlainState) {
  focus_on({request(0x80, 4), request(0x70, 2), request(0x90, 4)});
  ASSERT_FALSE(states_.empty());
  const Steps state = states_.take();
  ASSERT_EQ(state.size(), 1U);
  EXPECT_EQ(data_of(state[0])[0], 0x80);
  EXPECT_EQ(data_of(state[0])[4], 1);
  EXPECT_TRUE(values_.in_low_ram(load_le(ByteView(data_of(state[0])).last(8))));
}

TEST_F(QueueSearch, ASweepChangesOneFieldAtATime) {
  const Steps steps = {Step{.value = 7}, request(0x90, 9)};
  Sweep sweep;
  sweep.begin(steps, values_, random_);
  std::set<std::uint64_t> registers;
  std::set<std::uint64_t> queues;
  bool has_pointer = false;
  while (const auto swept = sweep.take()) {
    EXPECT_NE(swept->at(0) == steps[0], swept->at(1) == steps[1]);
    const ByteView data = data_of(swept->at(1));
    registers.insert(swept->at(0).value);
    queues.insert(load_le(data.subspan(4, 4)));
    has_pointer |= values_.in_low_ram(load_le(data.last(8))).has_value();
  }
  EXPECT_EQ(registers,
            (std::set<std::uint64_t>{0, 7, 9, 0x8000'0000, UINT32_MAX}));
  EXPECT_EQ(queues, (std::set<std::uint64_t>{0, 1, 2, 3, 9, UINT32_MAX}));
  EXPECT_TRUE(has_pointer);
}

TEST_F(PciFocus, RequestsAreChainedOnlyWithThoseOfTheirDoorbell) {
  Step elsewhere = request(3, 1);
  elsewhere.at.offset = 8;
  Pieces pieces;
  for (const Step& step : {request(1, 1), request(2, 1), elsewhere}) {
    pieces.add(encode({step}));
  }
  const auto chains = [&](const Step& first) {
    const std::vector wanted = {first.answers[0], request(1, 1).answers[0]};
    int count = 0;
    for (int i = 0; i < 4000; ++i) {
      Steps steps = {request(1, 1)};
      edit(steps, {0, {}, pieces, values_}, random_);
      count += !steps.empty() && steps[0].answers == wanted ? 1 : 0;
    }
    return count;
  };
  EXPECT_GT(chains(request(2, 1)), 10);
  EXPECT_EQ(chains(elsewhere), 0);
}

TEST(States, ANewOneCatchesUpAndASlowOneGetsLess) {
  States states;
  const auto takes_of = [&](std::uint64_t value, int takes) {
    int count = 0;
    while (takes-- > 0) {
      count += states.take()[0].value == value ? 1 : 0;
    }
    return count;
  };
  states.add({Step{.value = 1}}, 1, 1);
  EXPECT_EQ(takes_of(1, 1024), 1024);
  states.add({Step{.value = 2}}, 2, 4);
  EXPECT_EQ(takes_of(2, 256), 256);
  EXPECT_NEAR(takes_of(2, 5120), 1024, 64);
}

}  // namespace
}  // namespace ringside::proxy::pci

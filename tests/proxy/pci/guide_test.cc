#include <gtest/gtest.h>

#include <functional>
#include <memory>

#include "proxy/compare/input_to_state.h"

namespace ringside::proxy::compare {
namespace {

/// Whether the guide makes `wanted` of `input`, given one logged comparison.
bool guided_to(const Bytes& input, Log::Operands operands,
               const Bytes& wanted) {
  const auto log = std::make_unique<Log>();
  InputToState guide(log.get());
  Random random(1);
  EXPECT_EQ(guide.mutate(input, random), input);
  EXPECT_TRUE(log->wanted);
  log->add(1, 4, true, operands);
  bool found = false;
  for (int round = 0; round < 1000; ++round) {
    found |= guide.mutate(input, random) == wanted;
  }
  EXPECT_FALSE(log->wanted);
  return found;
}

TEST(CompareGuide, PutsTheOtherOperandWhereOneStands) {
  const Log::Operands operands{0x0102, 0xbeef};
  EXPECT_TRUE(guided_to({9, 9, 9, 9, 9, 2, 1, 9}, operands,
                        {9, 9, 9, 9, 9, 0xef, 0xbe, 9}));
  EXPECT_TRUE(guided_to({9, 9, 9, 9, 0, 0, 1, 2}, operands,
                        {9, 9, 9, 9, 0, 0, 0xbe, 0xef}));
  EXPECT_TRUE(guided_to({9, 9, 9, 9, 0x2f, 0x10, 0, 0}, operands,
                        {9, 9, 9, 9, 0xff, 0xee, 0x0b, 0}));
  EXPECT_FALSE(guided_to({2, 1, 9, 9, 9, 9, 9, 9}, operands,
                         {0xef, 0xbe, 9, 9, 9, 9, 9, 9}));
}

/// A guide, and a device that compares what it computes with a constant.
class Solving : public testing::Test {
 protected:
  using Operand = std::function<std::uint64_t(ByteView)>;

  Bytes run_mutant(const Bytes& input, const Operand& operand,
                   std::uint64_t wanted) {
    Bytes mutant = guide_.mutate(input, random_).value_or(input);
    if (log_->wanted != 0) {
      log_->add(1, 4, true, {operand(mutant), wanted});
    }
    return mutant;
  }

  bool solves(const Operand& operand, std::uint64_t wanted) {
    const Bytes zeros(36);
    for (int round = 0; round < 48; ++round) {
      if (operand(run_mutant(zeros, operand, wanted)) == wanted) {
        return true;
      }
    }
    return false;
  }

  std::unique_ptr<Log> log_ = std::make_unique<Log>();
  InputToState guide_{log_.get(), [](ByteView input) {
                        return std::vector<Extent>{{4, input.size() - 4}};
                      }};
  Random random_{1};
};

TEST_F(Solving, AFieldThatIsShiftedAndAddedTo) {
  EXPECT_TRUE(solves(
      [](ByteView input) { return (load_le(input.subspan(12, 4)) >> 21) + 1; },
      0x333));
}

TEST_F(Solving, AFieldThatIsScaled) {
  EXPECT_TRUE(solves(
      [](ByteView input) { return load_le(input.subspan(20, 2)) * 24 + 100; },
      24 * 0x1234 + 100));
}

TEST_F(Solving, ABigEndianFieldAmongZeros) {
  EXPECT_TRUE(solves(
      [](ByteView input) -> std::uint64_t {
        return input[30] * 256 + input[31] + 7;
      },
      0xbeef));
}

TEST(Slopes, ComeToARegisterBeforeManyRequests) {
  const Bytes input(4 + 8 * 64);
  std::vector<Extent> extents = {{0, 4}};
  for (std::size_t start = 4; start < input.size(); start += 64) {
    extents.push_back({start, 64});
  }
  Slopes slopes;
  Random random(1);
  slopes.begin(input, extents, {{.key = 1}}, random);
  std::size_t probes = 0;
  std::size_t of_register = 0;
  while (const auto probe = slopes.take_probe()) {
    ++probes;
    of_register += load_le(ByteView(*probe).first(4)) != 0 ? 1 : 0;
  }
  EXPECT_EQ(of_register, 8);
  EXPECT_LT(probes, 3 * 64);
}

TEST_F(Solving, AComparisonPromisesLessTheLongerItIsTried) {
  const Operand stuck = [](ByteView) { return 1; };
  const auto promise_after = [&](std::uint8_t parent, int mutations) {
    for (int round = 0; round < mutations; ++round) {
      run_mutant(Bytes(8, parent), stuck, 2);
    }
    return guide_.promise();
  };
  EXPECT_EQ(promise_after(1, 5000), 1);
  EXPECT_LT(promise_after(2, 2), 0.1);
}

}  // namespace
}  // namespace ringside::proxy::compare

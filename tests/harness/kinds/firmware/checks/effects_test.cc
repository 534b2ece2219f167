#include "harness/kinds/firmware/checks/effects.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/kinds/firmware/checks/origin.h"
#include "proxy/random.h"

namespace ringside::firmware {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::uint32_t kAddress = 0x100;

Effects decode(std::initializer_list<std::uint16_t> halfwords) {
  proxy::Bytes code;
  for (const std::uint16_t halfword : halfwords) {
    code.push_back(halfword & 0xff);
    code.push_back(halfword >> 8);
  }
  return effects_of(code, kAddress);
}

std::string text_of(const Effect& effect) {
  constexpr const char* kKinds[] = {"compute", "set",      "top",   "offset",
                                    "add",     "subtract", "shift", "align",
                                    "load",    "store"};
  const auto name = [](std::uint8_t number) {
    return number == kNoRegister ? " -" : fmt::format(" r{}", number);
  };
  return fmt::format(
      "{}{}{}{}{}{}{}{}", effect.conditional ? "maybe " : "",
      kKinds[static_cast<int>(effect.kind)],
      effect.size != 0 ? std::to_string(effect.size) : "", name(effect.target),
      name(effect.left), effect.right != kNoRegister ? name(effect.right) : "",
      effect.shift != 0 ? fmt::format("<<{}", effect.shift) : "",
      effect.constant != 0
          ? fmt::format(" {:+#x}", static_cast<std::int32_t>(effect.constant))
          : "");
}

std::vector<std::string> texts(std::initializer_list<std::uint16_t> code) {
  std::vector<std::string> lines;
  for (const Effect& effect : decode(code).all) {
    lines.push_back(text_of(effect));
  }
  return lines;
}

// The encodings are as GNU's assembler gives them.

TEST(Effects, APushHasAStoreForEachWordAndThenMovesTheStack) {
  EXPECT_THAT(texts({0xb510}),  // push {r4, lr}
              ElementsAre("store4 r4 r13 -0x8", "store4 r14 r13 -0x4",
                          "offset r13 r13 -0x8"));
  EXPECT_THAT(texts({0xed2d, 0x8b02}),  // vpush {d8}
              ElementsAre("store4 - r13 -0x8", "store4 - r13 -0x4",
                          "offset r13 r13 -0x8"));
  EXPECT_TRUE(decode({0xb510}).all[1].moves_stack);
  EXPECT_TRUE(decode({0xb510}).all[1].follows);
}

TEST(Effects, AnAccessHasTheAddressOfItsMode) {
  EXPECT_THAT(texts({0xf851, 0x0022}),  // ldr.w r0, [r1, r2, lsl #2]
              ElementsAre("load4 r0 r1 r2<<2"));
  EXPECT_THAT(texts({0xf800, 0x3b01}),  // strb r3, [r0], #1
              ElementsAre("store1 r3 r0", "offset r0 r0 +0x1"));
  EXPECT_THAT(
      texts({0xe972, 0x0102}),  // ldrd r0, r1, [r2, #-8]!
      ElementsAre("load4 r0 r2 -0x8", "load4 r1 r2 -0x4", "offset r2 r2 -0x8"));
  EXPECT_THAT(texts({0xbf00, 0x4802}),  // nop; ldr r0, [pc, #8]
              ElementsAre("load4 r0 - +0x10c"));
  EXPECT_THAT(texts({0xe8df, 0xf000}),  // tbb [pc, r0]
              ElementsAre("load1 - - r0 +0x104"));
}

TEST(Effects, ConstantsAreWhole) {
  EXPECT_THAT(texts({0xf241, 0x2034, 0xf2c2, 0x0000}),  // movw, movt
              ElementsAre("set r0 r0 +0x1234", "top r0 r0 +0x2000"));
  EXPECT_THAT(texts({0xf04f, 0x2020}),  // mov.w r0, #0x20002000
              ElementsAre("set r0 - +0x20002000"));
}

TEST(Effects, ArithmeticOnPointersIsToldFromTheRest) {
  EXPECT_THAT(texts({0x4248, 0xf1c1, 0x0001}),  // negs r0, r1; rsb r0, r1, #1
              ElementsAre("subtract r0 - r1", "subtract r0 - r1"));
  EXPECT_THAT(texts({0xf021, 0x0007}),  // bic r0, r1, #7
              ElementsAre("align r0 r1"));
  EXPECT_THAT(texts({0xfb01, 0x3002}),  // mla r0, r1, r2, r3
              ElementsAre("add r0 r3 r2<<255"));
  EXPECT_THAT(texts({0x4288, 0xf890, 0xf000}), IsEmpty());  // cmp; pld
}

TEST(Effects, AnItGovernsItsInstructionsAndNoMore) {
  // ite eq; addeq r0, #4; subne r0, r1, r2; blx r3
  EXPECT_THAT(texts({0xbf0c, 0x3004, 0x1a88, 0x4798}),
              ElementsAre("maybe offset r0 r0 +0x4", "maybe subtract r0 r1 r2",
                          "offset r15 r3", "compute r14 -"));
  EXPECT_TRUE(decode({0xbf0c, 0x3004}).ends_in_condition);
}

TEST(Effects, AnyBytesGiveOnlyRegistersAndSizesThatExist) {
  proxy::Random random(1);
  for (int round = 0; round < 2000; ++round) {
    proxy::Bytes code(random.below(64));
    std::ranges::generate(code, [&] { return random.next(); });
    for (const Effect& effect : effects_of(code, kAddress).all) {
      ASSERT_LE(std::max({effect.target, effect.left, effect.right}),
                kNoRegister);
      ASSERT_LT(effect.instruction - kAddress, code.size());
      if (effect.is_access()) {
        ASSERT_THAT(effect.size, testing::AnyOf(1, 2, 4));
        ASSERT_NE(effect.left, kProgramCounter);
        ASSERT_NE(effect.right, kProgramCounter);
        ASSERT_LT(effect.shift, 4);
      }
    }
  }
}

TEST(Origin, TheDistanceOfTwoObjectsLeadsNowhereKnown) {
  using Kind = Origin::Kind;
  const Origin one{.kind = Kind::kHeap, .base = 0x2000'0000, .detail = 8};
  const Origin other{.kind = Kind::kHeap, .base = 0x2000'0010, .detail = 8};
  EXPECT_EQ(one.plus(other.minus(one)).kind, Kind::kMixed);
  EXPECT_EQ(one.plus(Origin().minus(other)).kind, Kind::kMixed);
  EXPECT_EQ(other.plus(one.offset(4).minus(one)).base, other.base);
}

}  // namespace
}  // namespace ringside::firmware

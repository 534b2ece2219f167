#include "harness/kinds/firmware/checks/globals.h"

#include <gtest/gtest.h>

namespace ringside::firmware {
namespace {

constexpr std::uint32_t kBss = 0x2000'0000;
constexpr std::uint32_t kTable = 0x2000'0100;
constexpr auto kObject = image::Symbol::Kind::kObject;

class GlobalsOfAnImage : public testing::Test {
 protected:
  bool is_label(std::uint32_t value, std::uint32_t other_literal) const {
    return globals_.is_label_in(value, proxy::bytes_of(other_literal));
  }

  const image::Image image_{
      .symbols = image::SymbolTable({{"buffer", kBss, 16, kObject},
                                     {"part", kBss + 8, 12, kObject},
                                     {"flag", kBss + 24, 1, kObject},
                                     {"entry", kTable, 8, kObject},
                                     {"constant", 0x0800'0000, 8, kObject}}),
      .sections = {{".bss", kBss, 64, std::nullopt, true},
                   {"drivers", kTable, 32, std::nullopt, true}}};
  const Globals globals_{image_};
};

TEST_F(GlobalsOfAnImage, ThoseThatOverlapAreOne) {
  ASSERT_NE(globals_.at(kBss + 19), nullptr);
  EXPECT_EQ(globals_.at(kBss + 19)->name, "buffer");
}

TEST_F(GlobalsOfAnImage, PaddingAndFlashHoldNone) {
  EXPECT_EQ(globals_.at(kBss + 20), nullptr);
  EXPECT_EQ(globals_.at(0x0800'0000), nullptr);
}

TEST_F(GlobalsOfAnImage, TheFirstIsALabelOnlyToCodeThatKnowsTheEnd) {
  EXPECT_TRUE(is_label(kBss, kBss + 64));
  EXPECT_TRUE(is_label(kBss - 4, kBss + 64));
  EXPECT_FALSE(is_label(kBss, kBss + 24));
}

TEST_F(GlobalsOfAnImage, TheStartOfATableIsAlwaysALabel) {
  EXPECT_TRUE(is_label(kTable, 0));
}

}  // namespace
}  // namespace ringside::firmware

#include "proxy/pci/regions.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/proxy/properties.h"

namespace ringside::proxy::pci {
namespace {

const Region kRegions[] = {
    {{0x00, 0x10, true}, "dma", "/machine/unattached/device[0]"},
    {{0xc0, 0x20, true}, "dma", "/machine/unattached/device[1]"},
    {{0x1f0, 8, true}, "", ""},
    {{0x3f1, 5, true}, "floppy", "/machine/peripheral-anon/device[0]"},
    {{0x3f6, 1, true}, "", ""},
    {{0x3f7, 1, true}, "floppy", "/machine/peripheral-anon/device[0]"},
    {{0x1f0, 0x100, false}, "uart", "/machine/soc/uart"},
    {{0xa0000, 0x20000, false}, "card", "/machine/peripheral/card"},
    {{0xe000'0100, 0x100, false}, "card", "/machine/peripheral/card"},
};

/// Of the functions after the first, which is the card.
std::string regions_chosen(const std::vector<std::string>& selectors) {
  Layout layout{{Function{.bars = {Bar{0xe000'0000, 0x1000}}}}, 1, 256};
  add_regions(layout, kRegions, selectors);
  std::string text;
  for (unsigned i = 1; i < layout.count; ++i) {
    EXPECT_EQ(layout.size_of({static_cast<std::uint8_t>(i), kConfig}), 0U);
    for (const Bar& bar : layout.functions[i].bars) {
      text += bar.size == 0
                  ? ""
                  : fmt::format("{}{:x}+{:x} ", bar.is_ports ? "p" : "",
                                bar.address, bar.size);
    }
    text += '|';
  }
  return text;
}

TEST(Regions, AreThoseOfAddedDevicesThatNoBarHolds) {
  EXPECT_EQ(regions_chosen({}), "p3f1+7 a0000+20000 |");
}

TEST(Regions, AreChosenByTypeOrByAddress) {
  EXPECT_EQ(regions_chosen({"d*", "port:0x3f7"}), "p0+10 pc0+20 |p3f1+7 |");
  EXPECT_EQ(regions_chosen({"0x1f4", "port:0x1f4"}), "1f0+100 |p1f0+8 |");
}

TEST(Regions, ASelectorThatFitsNothingIsNamed) {
  for (const char* selector :
       {"sound", "0x9999", "port:x", "pci:20.0", "pci:1"}) {
    EXPECT_THAT(refusal_of([&] { regions_chosen({selector}); }),
                testing::HasSubstr(selector));
  }
  EXPECT_EQ(function_in("pci:1f.3"), 0xfb);
}

TEST(Regions, AnySelectorIsTakenOrRefused) {
  for (const char* sample : {"port:0x3f7", "pci:1f.0", "[a-d]*"}) {
    Random random(1);
    for (int round = 0; round < 200; ++round) {
      const std::string selector = damaged(sample, random);
      std::string chosen;
      const std::string refusal =
          refusal_of([&] { chosen = regions_chosen({selector}); });
      EXPECT_TRUE(!refusal.empty() || !chosen.empty() || function_in(selector))
          << selector;
    }
  }
}

}  // namespace
}  // namespace ringside::proxy::pci

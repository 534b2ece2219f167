#include "harness/kinds/firmware/config/families.h"

#include "tests/harness/kinds/firmware/config/fixture.h"

namespace ringside::firmware_config::test {
namespace {

using Families = FirmwareFolder;

TEST_F(Families, AreToldApartByWhatTheCodeReads) {
  struct Chip {
    std::string_view family;
    std::uint32_t flash, stack, first, second, third = first;
  };
  for (const auto& [family, flash, stack, first, second, third] : {
           Chip{"stm32f1", 0x08000000, 0x20005000, 0x40021000, 0x40022000},
           Chip{"stm32f4", 0x08000000, 0x20005000, 0x40023800, 0x40023c00},
           Chip{"stm32h7", 0x08000000, 0x20005000, 0x58024400, 0x52002000},
           Chip{"nrf52", 0, 0x20005000, 0x10000130, 0x4001e504},
           Chip{"samd51", 0, 0x20005000, 0x40001c00, 0x41008000, 0x40001000},
           Chip{"lpc17", 0, 0x10008000, 0x400fc0c4, 0x4002c000},
           Chip{"imxrt10", 0x60000000, 0x20005000, 0x400fc000, 0x400d8000},
           Chip{"kinetis", 0, 0x20005000, 0x40048038, 0x40064000},
           Chip{"rp2040", 0x10000000, 0x20042000, 0xd0000000, 0x4000c000},
           Chip{"ra", 0, 0x20005000, 0x4001e3fe, 0x40040800},
           Chip{"psoc6", 0x10000000, 0x08020000, 0x40260000, 0x40310000},
       }) {
    const Firmware firmware = load_file(as_hex({Program(flash, stack)
                                                    .load(first)
                                                    .load(second)
                                                    .load(third)
                                                    .end()
                                                    .segment()}));
    ASSERT_NE(firmware.family, nullptr) << family;
    EXPECT_EQ(firmware.family->name, family);
  }
}

TEST_F(Families, NeedMoreThanOneSign) {
  EXPECT_EQ(
      load_file(as_hex({Program().load(0x40021000).end().segment()})).family,
      nullptr);
}

TEST_F(Families, AreNotTakenForAnRp2WithoutItsSio) {
  EXPECT_EQ(load_file(as_hex({Program(0x10000000, 0x20005000)
                                  .load(0x40020000)
                                  .load(0x40028000)
                                  .end()
                                  .segment()}))
                .family,
            nullptr);
}

TEST_F(Families, EachGivesAMapThatSurvivesSaving) {
  for (const Family& family : families()) {
    SCOPED_TRACE(family.name);
    write("chip.hex", as_hex({Program(family.flash[0].start).end().segment()}));
    expect_to_survive_saving(load(fmt::format(
        "ringside: 1\nkind: firmware\nimage: chip.hex\nfamily: {}\n",
        family.name)));
  }
}

TEST_F(Families, MakeFactoryPagesFlashAndNotInput) {
  const Firmware firmware = load_file(
      as_hex({Program(0).load(0x10000130).load(0x10001014).end().segment()}));
  EXPECT_EQ(what_is_at(firmware, 0x10000130), "flash r--");
  EXPECT_EQ(what_is_at(firmware, 0x10001014), "flash r--");
}

TEST_F(Families, GiveWayToATargetFile) {
  const Firmware firmware =
      load(target("family: stm32h7\npriority_bits: 3\nsemihosting: true"));
  EXPECT_EQ(firmware.config.priority_bits, 3U);
  EXPECT_EQ(firmware.config.mpu_regions, 16U);
  EXPECT_THAT(firmware.adjustable,
              ElementsAre("core", "interrupts", "mpu_regions", "regions",
                          "same_value_stores"));
  EXPECT_THAT(refusal(target("family: stm32h8")), HasSubstr("stm32h7"));
  EXPECT_THAT(refusal(target("priority_bits: 9")), HasSubstr("line 4"));
}

}  // namespace
}  // namespace ringside::firmware_config::test

#include "harness/kinds/firmware/chip/nrf_interrupts.h"

#include <gtest/gtest.h>

namespace ringside::firmware {
namespace {

TEST(NrfInterrupts, AllThreeRegistersReadAsWhatIsEnabled) {
  NrfInterrupts chip;
  chip.write(0x40002304, 0x14);
  chip.write(0x40002304, 0x01);
  chip.write(0x40002308, 0x04);
  for (const std::uint32_t address :
       {0x40002300, 0x40002304, 0x40002308, 0x50002304}) {
    EXPECT_EQ(chip.read(address), 0x11);
  }
  chip.write(0x40002300, 0x80);
  EXPECT_EQ(chip.read(0x40002304), 0x80);
  EXPECT_EQ(chip.read(0x40003304), 0);
  EXPECT_EQ(chip.read(0x40002108), std::nullopt);
}

TEST(NrfInterrupts, APeripheralInterruptsOnlyWhileAnEventIsEnabled) {
  NrfInterrupts chip;
  EXPECT_TRUE(chip.may_raise(2));
  chip.write(0x40008304, 1);
  EXPECT_FALSE(chip.may_raise(2));
  chip.write(0x40002304, 4);
  EXPECT_TRUE(chip.may_raise(2));
  EXPECT_FALSE(chip.may_raise(3));
  chip.write(0x40002308, 4);
  EXPECT_FALSE(chip.may_raise(2));
}

}  // namespace
}  // namespace ringside::firmware

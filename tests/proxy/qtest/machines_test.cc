#include "proxy/qtest/machines.h"

#include <gmock/gmock.h>

#include "proxy/qtest/shell.h"

namespace ringside::proxy::qtest {
namespace {

std::string_view flavour_for(std::string_view line, Need need = Need::kToRun,
                             std::string_view added = "") {
  return platform_for(split_arguments(line), need, added).flavour;
}

TEST(QemuFlavour, IsTheSmallestThatHasEveryDevice) {
  EXPECT_EQ(flavour_for("-M q35,hpet=off -device nvme,id=igb"), "x86_64");
  for (const char* line :
       {"-device vmxnet3", "--device driver=i82557a", "-vga cirrus", "-M isapc",
        "-nic user,model=pcnet", "-parallel null"}) {
    EXPECT_EQ(flavour_for(line), "x86_64+wide") << line;
  }
  EXPECT_EQ(flavour_for("-M accel=qtest -machine type=raspi2b"), "aarch64");
}

TEST(QemuFlavour, IsWiderWhereADeviceWouldHaveNoCoverage) {
  EXPECT_EQ(flavour_for("-device VGA"), "x86_64");
  EXPECT_EQ(flavour_for("-device VGA", Need::kToFuzz), "x86_64+wide");
}

TEST(QemuFlavour, StaysForADeviceThatTheUserHasAdded) {
  EXPECT_EQ(flavour_for("-device igb", Need::kToFuzz, "mine igb"), "x86_64");
}

}  // namespace
}  // namespace ringside::proxy::qtest

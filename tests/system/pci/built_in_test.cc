#include "tests/system/pci/built_in_test.h"

namespace ringside::system_test {
namespace {

TEST_P(BuiltInDevice, AgreesWithFreshProcesses) { expect_exact_snapshots(); }

// One of each family. scripts/test --all has every device.
INSTANTIATE_TEST_SUITE_P(, BuiltInDevice,
                         testing::Values("ahci", "e1000e", "nvme", "sdhci",
                                         "xhci", "cirrus", "fdc", "pcnet",
                                         "sb16"),
                         BuiltInDevice::test_name);

using BuiltInDevices = SystemTest;

TEST_F(BuiltInDevices, AllStartThatAreNotOnArm) {
  const Path input = write("input.txt", "ringside pci 2\nread bar0 0 1\n");
  std::size_t started = 0;
  for (const Path& file :
       support::files_in(kSource / "harness/kinds/pci/devices")) {
    const std::string text = read(file);
    if (file.extension() == ".yml" &&
        (text.find("-machine") == text.npos ||
         text.find("-machine pc") != text.npos ||
         text.find("-machine q35") != text.npos)) {
      const Result result = ringside({"run", file.stem(), input});
      EXPECT_EQ(result.code, 0) << file;
      EXPECT_EQ(result.err, "") << file;
      ++started;
    }
  }
  EXPECT_GE(started, 50U);
}

}  // namespace
}  // namespace ringside::system_test

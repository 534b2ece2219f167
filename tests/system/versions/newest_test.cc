#include "tests/system/pci/built_in_test.h"

namespace ringside::system_test {
namespace {

using testing::HasSubstr;

Words every_device() {
  Words names = {"virtio-blk,machine=virt",
                 "virtio-net,machine=virt,transport=mmio"};
  for (const Path& folder :
       {kSource / "proxy/devices", kSource / "harness/kinds/pci/devices"}) {
    for (const Path& file : support::files_in(folder)) {
      if (file.extension() == ".yml") {
        names.push_back(file.stem());
      }
    }
  }
  return names;
}

using EveryDevice = BuiltInDevice;

TEST_P(EveryDevice, AgreesWithFreshProcesses) { expect_exact_snapshots(); }

TEST_P(EveryDevice, DoesSoOnTheNewestQemu) {
  expect_exact_snapshots({"--qemu", "newest"});
}

INSTANTIATE_TEST_SUITE_P(, EveryDevice, testing::ValuesIn(every_device()),
                         BuiltInDevice::test_name);

using Arm = SystemTest;

TEST_F(Arm, AReportRunsOnItsBoardAndIsExportedForIt) {
  const Path report =
      write("report.txt",
            "cat << EOF | qemu-system-arm -M versatilepb -qtest "
            "stdio\nwritel 0x10004000 0x1\nEOF\n");
  EXPECT_EQ(run_one({report})["outcome"], "ok");
  EXPECT_THAT(succeed({"export", report, "--format", "qtest"}).out,
              HasSubstr("| qemu-system-aarch64 "));
}

TEST_F(Arm, AVirtioRequestCompletesOnVirt) {
  for (const std::string transport : {"pci", "mmio"}) {
    EXPECT_THAT(
        succeed({"run", "virtio-blk,machine=virt,transport=" + transport,
                 kSource / "corpus/virtio-blk/read.txt"})
            .out,
        HasSubstr("status OK"));
  }
}

}  // namespace
}  // namespace ringside::system_test

#include "tests/system/ringside.h"

namespace ringside::system_test {
namespace {

using testing::HasSubstr;
using testing::UnorderedElementsAre;

const Path kSamples = kSource / "tests/fixtures/libvirt";

class Libvirt : public SystemTest {
 protected:
  static Words fuzzable(const Json& devices) {
    Words names;
    for (const Json& device : devices) {
      if (device["fuzzable"]) {
        names.push_back(device["name"]);
      }
    }
    return names;
  }

  /// A URI at which libvirt's test driver has these devices in "guest".
  std::string define(const std::string& devices) {
    const Path node = write(
        "node.xml",
        "<node><domain type='test'><name>guest</name><memory>8192</memory>"
        "<os><type arch='x86_64' machine='q35'>hvm</type></os><devices>" +
            devices + "</devices></domain></node>");
    return "libvirt:test://" + node.string() + "/guest";
  }
};

TEST_F(Libvirt, EachDeviceOfAVirtInstallDomainStarts) {
  EXPECT_THAT(
      fuzzable(
          succeed({"targets", kSamples / "virt-install.xml", "--json"}).json()),
      UnorderedElementsAre("vda", "usb0", "sata0", "virtio-serial0", "net0",
                           "sound0", "video0", "memballoon0", "rng0", "serial0",
                           "input0"));
}

TEST_F(Libvirt, WhatCannotBeFuzzedIsNamed) {
  const std::string text = succeed({"targets", kSamples / "openstack.xml"}).out;
  const std::size_t split = text.find("Cannot be fuzzed:");
  ASSERT_NE(split, std::string::npos);
  for (const char* name :
       {"vdb ", "vdb-legacy", "scsi0", "net0", "net1", "cirrus-vga"}) {
    EXPECT_THAT(text.substr(0, split), HasSubstr(name));
  }
  EXPECT_THAT(text.substr(split), HasSubstr("hostdev0"));
  expect_error(
      ringside({"fuzz", kSamples / "openstack.xml", "--device=hostdev0"}), 2,
      "hostdev0 cannot be fuzzed");
  expect_error(ringside({"fuzz", kSamples / "openstack.xml", "--device=vdz"}),
               2, "takes one of: vdb");
}

TEST_F(Libvirt, OneDeviceIsFuzzedWithItsOwnQueues) {
  fuzz({kSamples / "openstack.xml", "--device", "vdb", "--no-sanitizer-pass"},
       path("out"), 500);
  EXPECT_THAT(read(path("out/target.yml")), HasSubstr("queues=3"));
}

TEST_F(Libvirt, AllOfADomainIsFuzzedByUriAndItsDiskIsLeftAlone) {
  const Path disk = write("disk.img", "precious");
  const auto written = last_write_time(disk);
  const std::string uri =
      define("<disk type='file'><source file='" + disk.string() +
             "'/><target dev='vda' bus='virtio'/></disk>"
             "<interface type='user'><model type='e1000'/></interface>"
             "<controller type='usb' model='none'/><memballoon model='none'/>"
             "<panic model='isa'/>");
  const Json status = fuzz({uri, "--no-sanitizer-pass"}, path("out"), 2'000);
  EXPECT_GE(status["executions"], 2'000);
  EXPECT_EQ(status["devices"].size(), 2U);
  EXPECT_GT(status["devices"]["vda"]["corpus"], 0);
  EXPECT_THAT(each(status["not_fuzzed"], "name"), testing::Contains("panic0"));
  EXPECT_THAT(read(path("out/net0/target.yml")), HasSubstr("e1000"));
  EXPECT_THAT(read(path("out/vda/target.yml")),
              testing::Not(HasSubstr("disk.img")));
  EXPECT_EQ(last_write_time(disk), written);
}

TEST_F(Libvirt, ABadUriOrNameIsOneClearLine) {
  EXPECT_THAT(succeed({"targets", "libvirt:test:///default/test"}).out,
              HasSubstr("Devices of test:"));
  expect_error(ringside({"targets", "libvirt:test:///default/nobody"}), 2,
               "Domain not found");
  expect_error(ringside({"targets", "libvirt:test:///default"}), 2,
               "expected libvirt:URI/DOMAIN");
  expect_error(
      ringside({"targets",
                "libvirt:test://" + write("a.xml", "<a/>").string() + "/x"}),
      2, "connecting to");
}

}  // namespace
}  // namespace ringside::system_test

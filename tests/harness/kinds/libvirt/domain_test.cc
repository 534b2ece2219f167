#include "harness/kinds/libvirt/domain.h"

#include <gmock/gmock.h>

#include <map>

#include "harness/support/files.h"
#include "tests/proxy/properties.h"

namespace ringside::libvirt {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::Not;

std::string sample(const std::string& name) {
  return support::read_text_file(
      RINGSIDE_SOURCE_DIR "/tests/fixtures/libvirt/" + name, 1 << 20);
}

/// What stands in for each device, or why nothing does.
std::map<std::string, std::string> stand_ins(const std::string& xml) {
  std::map<std::string, std::string> found;
  for (const Device& device : parse_domain(xml).devices) {
    found[device.name] = device.target.empty()
                             ? "no: " + device.note
                             : device.target + ' ' + device.qemu_args;
    EXPECT_THAT(found[device.name], Not(HasSubstr("secret")));
  }
  return found;
}

std::string with(const std::string& devices) {
  return "<domain type='kvm'><os><type machine='q35'/></os>\n<devices>"
         "<controller type='usb' model='none'/><memballoon model='none'/>\n" +
         devices + "</devices></domain>";
}

TEST(Domain, OneFromVirtInstallKeepsItsModelsAndQemusDefaults) {
  auto found = stand_ins(sample("virt-install.xml"));
  EXPECT_EQ(found["vda"], "virtio-blk,packed=off,queues=4 ");
  EXPECT_THAT(found["net0"], HasSubstr("queues=1,mq=off,rss=off"));
  EXPECT_EQ(found["usb0"],
            "pci -device qemu-xhci,id=main,p2=15,p3=15 -device usb-tablet");
  EXPECT_THAT(found["sata0"],
              AllOf(HasSubstr("ide-cd"), Not(HasSubstr("ide-hd"))));
  EXPECT_EQ(found["serial0"], "serial ");
  EXPECT_EQ(found.count("vda-legacy"), 0U);
}

TEST(Domain, OneFromOpenStackKeepsItsQueuesAndFeatures) {
  auto found = stand_ins(sample("openstack.xml"));
  EXPECT_THAT(found["vdb"],
              HasSubstr("packed=on,queues=3,logical_block_size=4096"));
  EXPECT_THAT(found["vdb-legacy"], HasSubstr("transport=legacy"));
  EXPECT_THAT(
      found["net0"],
      AllOf(HasSubstr("queues=2,mq=on"), HasSubstr("host_tso4=off"),
            HasSubstr("rx_queue_size=512"), HasSubstr("host_mtu=1442")));
  EXPECT_THAT(found["net1"], HasSubstr("-device e1000,"));
  EXPECT_THAT(found["usb0"], HasSubstr("piix3-usb-uhci"));
  EXPECT_EQ(found["hostdev0"], "no: it is the host's own hardware");
}

TEST(Domain, HasWhatLibvirtAddsOnThatArchitecture) {
  auto found = stand_ins(
      "<domain><devices><graphics/><hub type='usb'/>"
      "<disk><target dev='hda' bus='ide'/></disk></devices></domain>");
  EXPECT_THAT(found["video0"], HasSubstr("cirrus-vga"));
  EXPECT_THAT(found["usb0"], HasSubstr("-device usb-hub"));
  EXPECT_EQ(found["ide0"], "ide ");
  const Domain s390 =
      parse_domain("<domain><os><type arch='s390x'/></os></domain>");
  ASSERT_EQ(s390.devices.size(), 1U);
  EXPECT_THAT(s390.devices[0].note, HasSubstr("the transport differs"));
}

TEST(Domain, ADeviceBehindAnIommuIsModernOnly) {
  EXPECT_THAT(
      stand_ins(with("<rng model='virtio'><driver iommu='on'/></rng>"))["rng0"],
      HasSubstr("disable-legacy=on"));
}

TEST(Domain, NamesAreUniqueAndStayInTheirFolder) {
  const std::string disk = "<disk><target dev='../a' bus='virtio'/></disk>";
  EXPECT_THAT(stand_ins(with(disk + disk)),
              ElementsAre(Key("a"), Key("disk0")));
}

TEST(Domain, MistakesAreNamedWithTheirLine) {
  const auto refusal = [](const std::string& xml) {
    return proxy::refusal_of([&] { parse_domain(xml); });
  };
  EXPECT_EQ(refusal(with("<disk><target bus='virtio'/>\n"
                         "<driver queues='1,drive=x'/></disk>")),
            "line 4: <driver>: queues is '1,drive=x'; expected a number");
  EXPECT_THAT(refusal(with("<disk>")), HasSubstr("line 3: start-end tags"));
  EXPECT_THAT(refusal("<domain type='lxc'/>"), HasSubstr("not run on QEMU"));
  proxy::expect_clean_refusals(sample("openstack.xml"), parse_domain);
}

}  // namespace
}  // namespace ringside::libvirt

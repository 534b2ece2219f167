#include <fmt/core.h>

#include <algorithm>

#include "harness/kinds/libvirt/element.h"
#include "proxy/qtest/properties.h"

namespace ringside::libvirt {
namespace {

using proxy::qtest::listed;

struct PciModel {
  /// An element's tag, or a controller's type.
  std::string_view sort;
  /// libvirt's names. A model that is not given counts as "unset".
  std::string_view names;
  /// QEMU's. Empty if it is the same.
  std::string_view driver;
  std::string_view more;
};

constexpr std::string_view kNetwork =
    ",netdev=net,romfile= -netdev hubport,id=net,hubid=0"
    " -netdev hubport,id=sink,hubid=0";
constexpr std::string_view kCodec =
    " -audiodev none,id=sound -device hda-duplex,audiodev=sound";
constexpr std::string_view kSound = ",audiodev=sound -audiodev none,id=sound";

constexpr PciModel kPciModels[] = {
    {"interface", "e1000 e1000e igb rtl8139 vmxnet3 pcnet ne2k_pci", "",
     kNetwork},
    {"interface", "unset", "rtl8139", kNetwork},
    {"usb", "qemu-xhci unset", "qemu-xhci"},
    {"usb", "nec-xhci", "nec-usb-xhci"},
    {"usb", "ehci", "usb-ehci"},
    {"usb", "ich9-ehci1", "ich9-usb-ehci1"},
    {"usb", "ich9-uhci1 ich9-uhci2 ich9-uhci3", "ich9-usb-uhci1"},
    {"usb", "piix3-uhci", "piix3-usb-uhci"},
    {"usb", "piix4-uhci", "piix4-usb-uhci"},
    {"usb", "pci-ohci"},
    {"sata", "*", "ich9-ahci"},
    {"nvme", "*", "nvme", ",serial=ringside"},
    {"scsi", "lsilogic auto unset", "lsi53c895a"},
    {"scsi", "lsisas1068", "mptsas1068"},
    {"scsi", "lsisas1078", "megasas"},
    {"scsi", "vmpvscsi", "pvscsi"},
    {"scsi", "am53c974 dc390"},
    {"sound", "ich6", "intel-hda", kCodec},
    {"sound", "ich9", "ich9-intel-hda", kCodec},
    {"sound", "ac97", "AC97", kSound},
    {"sound", "es1370", "ES1370", kSound},
    {"video", "vga", "VGA", ",romfile="},
    {"video", "cirrus unset", "cirrus-vga", ",romfile="},
    {"video", "bochs", "bochs-display", ",romfile="},
    {"video", "vmvga", "vmware-svga", ",romfile="},
    {"watchdog", "i6300esb"},
};

/// For what is not PCI, a built-in target stands in as it is.
struct BuiltInModel {
  std::string_view sort;
  /// Of the attribute that has one of `names`, or else counts as "unset".
  std::string_view path;
  std::string_view names;
  const char* target;
};

constexpr BuiltInModel kBuiltInModels[] = {
    {"ide", "model", "piix3 piix4 unset", "ide"},
    {"fdc", "model", "unset", "fdc"},
    {"serial", "target/type", "isa-serial pci-serial unset", "serial"},
    {"parallel", "model", "unset", "parallel"},
    {"input", "bus", "ps2", "i8042"},
    {"sound", "model", "sb16", "sb16"},
    {"iommu", "model", "intel", "intel-iommu"},
    {"iommu", "model", "amd", "amd-iommu"},
    {"iommu", "model", "smmuv3", "smmuv3"},
};

/// What hangs on a controller.
struct Child {
  std::string_view bus;
  /// A disk's `device`, or an input's `type`, or "hub".
  std::string_view kinds;
  std::string_view driver;
};

constexpr Child kChildren[] = {
    {"sata", "disk", "ide-hd"},      {"sata", "cdrom", "ide-cd"},
    {"scsi", "disk lun", "scsi-hd"}, {"scsi", "cdrom", "scsi-cd"},
    {"nvme", "disk", "nvme-ns"},     {"usb", "disk cdrom", "usb-storage"},
    {"usb", "tablet", "usb-tablet"}, {"usb", "mouse", "usb-mouse"},
    {"usb", "keyboard", "usb-kbd"},  {"usb", "hub", "usb-hub"},
};

bool has_child(const Machine& machine, const Child& child) {
  return std::any_of(
      machine.devices.begin(), machine.devices.end(), [&](const Element& e) {
        return e.tag() == "hub" ? child.kinds == "hub"
               : e.tag() == "disk"
                   ? e.get("target/bus") == child.bus &&
                         listed(e.get("device", "disk"), child.kinds)
                   : e.tag() == "input" && e.get("bus") == child.bus &&
                         listed(e.get("type"), child.kinds);
      });
}

/// One of each kind that the domain has on such a bus.
std::string children_on(std::string_view bus, const Machine& machine) {
  std::string words;
  unsigned count = 0;
  for (const Child& child : kChildren) {
    if (child.bus != bus || !has_child(machine, child)) {
      continue;
    }
    words += fmt::format(" -device {}", child.driver);
    if (bus == "sata") {
      words += fmt::format(",bus=main.{}", count);
    }
    if (listed("disk", child.kinds) || listed("cdrom", child.kinds)) {
      words += fmt::format(
          ",drive=d{0} -drive if=none,id=d{0},driver=null-co,read-zeroes=on{1}",
          count, child.kinds == "cdrom" ? ",media=cdrom" : "");
    }
    ++count;
  }
  return words;
}

}  // namespace

std::optional<Device> as_pci(const Element& element, const Machine& machine) {
  const std::string sort = element.tag() == "controller"
                               ? element.get("type")
                               : std::string(element.tag());
  for (const BuiltInModel& model : kBuiltInModels) {
    if (model.sort == sort && !machine.is_s390 &&
        listed(element.get(model.path, "unset"), model.names)) {
      return Device{.what = model.target, .target = model.target};
    }
  }
  const std::string name = element.get(
      "model", element.get("model/type", sort == "usb" && !machine.is_express
                                             ? "piix3-uhci"
                                             : "unset"));
  const auto* model = std::find_if(
      std::begin(kPciModels), std::end(kPciModels), [&](const PciModel& m) {
        return m.sort == sort && listed(name, m.names);
      });
  if (model == std::end(kPciModels)) {
    return std::nullopt;
  }
  const std::string driver(model->driver.empty() ? name : model->driver);
  std::string ports;
  if (const auto count =
          driver.ends_with("xhci") ? element.number("ports") : std::nullopt) {
    ports = fmt::format(",p2={0},p3={0}", *count);
  }
  return Device{
      .what = driver,
      .target = "pci",
      .qemu_args = fmt::format("-device {},id=main{}{}{}", driver, ports,
                               model->more, children_on(sort, machine))};
}

}  // namespace ringside::libvirt

#include "proxy/qtest/devices.h"

#include <cctype>

namespace ringside::proxy::qtest {
namespace {

struct Family {
  DeviceKind kind;
  std::string_view drivers;
};

// Before adding a device, look through its string properties for any that names
// something on the host, and add those to kHostKeys.
constexpr Family kFamilies[] = {
    {DeviceKind::kNic,
     "e1000 e1000-* e1000e virtio-net virtio-net-pci* rtl8139 pcnet ne2k_pci "
     "igb vmxnet3 i8255* i82562 i82801"},
    {DeviceKind::kSound,
     "AC97 ac97 ES1370 es1370 hda-duplex hda-micro hda-output sb16 adlib gus "
     "cs4231a usb-audio virtio-sound*"},
    // virtio
    {DeviceKind::kPlain,
     "virtio-blk* virtio-scsi* virtio-net-device virtio-gpu virtio-gpu-pci "
     "virtio-gpu-device virtio-vga virtio-serial* virtconsole virtserialport "
     "virtio-rng* virtio-balloon* virtio-keyboard* virtio-mouse* "
     "virtio-tablet* virtio-multitouch* virtio-crypto* virtio-iommu* "
     "virtio-mem virtio-mem-pci virtio-9p* virtio-pci virtio-mmio "
     "virtio-device"},
    // Storage
    {DeviceKind::kPlain,
     "ide-hd ide-cd ide-cf ahci ich9-ahci piix3-ide piix4-ide isa-ide isa-fdc "
     "floppy nvme nvme-ns nvme-subsys scsi-hd scsi-cd megasas megasas-gen2 "
     "mptsas1068 lsi lsi53c810 lsi53c895a am53c974 dc390 pvscsi sdhci-pci "
     "sd-card ufs ufs-lu"},
    // USB
    {DeviceKind::kPlain,
     "qemu-xhci nec-usb-xhci usb-ehci pci-ohci ich9-usb-* piix3-usb-uhci "
     "piix4-usb-uhci usb-hub usb-kbd usb-mouse usb-tablet usb-wacom-tablet "
     "usb-storage usb-bot usb-uas usb-net usb-serial usb-braille usb-ccid"},
    // Display
    {DeviceKind::kPlain,
     "VGA secondary-vga isa-vga cirrus-vga isa-cirrus-vga vmware-svga ati-vga "
     "bochs-display ramfb"},
    // Buses and chipsets
    {DeviceKind::kPlain,
     "pci-bridge pci-bridge-seat pcie-root-port pcie-pci-bridge ioh3420 "
     "x3130-upstream xio3130-downstream i82801b11-bridge pxb pxb-pcie "
     "intel-iommu amd-iommu ICH9-LPC PIIX4_PM mch q35-pcihost i440FX-pcihost "
     "hpet mc146818rtc i8042 isa-pit"},
    // Those of Arm's boards
    {DeviceKind::kPlain,
     "smc91c111 lan9118 cadence_gem imx.enet ftgmac100 npcm7xx-emc arm-smmuv3 "
     "pl011 pl041 xlnx.v-dp xlnx.zynqmp-can generic-sdhci"},
    // The rest
    {DeviceKind::kPlain,
     "tulip ne2k_isa rocker intel-hda ich9-intel-hda isa-serial "
     "isa-parallel isa-debugcon pci-serial* pc-dimm nvdimm acpi-erst vmgenid "
     "vmcoreinfo vmclock pvpanic pvpanic-pci i6300esb ib700 edu pci-testdev "
     "pc-testdev kvaser_pci pcm3680_pci mioe3680_pci ctucan_pci loader"},
};

/// Refused whatever the value, since `3` can name a file or a descriptor.
constexpr std::string_view kHostKeys =
    "file filename path fd fds vhost* ebpf-rss-fds* evdev host hostdevice "
    "sysfsdev rootdir";

/// Make QEMU open a host device when they are on.
constexpr std::string_view kHostSwitches = "blob";

/// The device works as well without these files and threads.
constexpr std::string_view kOptionalHostKeys =
    "romfile pcap iothread iothread-vq-mapping*";

/// Text that the guest sees, or the name of something else inside QEMU.
constexpr std::string_view kTextKeys =
    "driver id bus addr port masterbus drive netdev chardev* audiodev memdev "
    "rng cryptodev fsdev subsys canbus* mac serial name model vendor product "
    "ver device_id mount_tag nqn uuid guid nguid rerror werror tx duplex "
    "fdtype* drive-type fallback bios-chs-trans granule failover_pair_id";

/// A number, with or without a unit, or a switch.
bool is_scalar(std::string_view value) {
  constexpr std::string_view kNumberCharacters =
      "0123456789abcdefABCDEFxkKMGT.";
  if (value.starts_with('-')) {
    value.remove_prefix(1);
  }
  return listed(value, "on off auto true false yes no") ||
         (!value.empty() &&
          std::isdigit(static_cast<unsigned char>(value[0])) &&
          value.find_first_not_of(kNumberCharacters) == std::string_view::npos);
}

}  // namespace

DeviceKind device_kind(std::string_view driver, std::string_view added) {
  for (const Family& family : kFamilies) {
    if (listed(driver, family.drivers)) {
      return family.kind;
    }
  }
  return !added.empty() && listed(driver, added) ? DeviceKind::kPlain
                                                 : DeviceKind::kUnknown;
}

Verdict judge_property(const Property& property) {
  const auto& [key, value] = property;
  if (listed(key, kOptionalHostKeys)) {
    return key == "romfile" && value.empty() ? Verdict::kKeep : Verdict::kDrop;
  }
  if (listed(key, kHostKeys) ||
      (listed(key, kHostSwitches) && !listed(value, "off false no"))) {
    return Verdict::kRefuse;
  }
  return listed(key, kTextKeys) || is_scalar(value) ? Verdict::kKeep
                                                    : Verdict::kRefuse;
}

}  // namespace ringside::proxy::qtest

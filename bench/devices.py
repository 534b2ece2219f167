"""The built-in device targets, and their known bugs."""

from dataclasses import dataclass
from pathlib import Path

from common import PROJECT

VIRTIO = PROJECT / "proxy/devices"
PCI = PROJECT / "harness/kinds/pci/devices"
# Where the first of a target's `coverage` is not the file to count.
OWN_FILES = {
    "e1000e": "hw/net/e1000e_core.c",
    "gus": "hw/audio/gus.c",
    "nvme": "hw/nvme/ctrl.c",
    "sdhci": "hw/sd/sdhci.c",
    "xhci": "hw/usb/hcd-xhci.c",
}
# The best share of the own file's branches, in percent, in the papers on Truman
# (NDSS 2025), HyperPill (USENIX Security 2024) and ViDeZZo (S&P 2023).
PUBLISHED = {
    "ahci": 64.9, "nvme": 36.4, "sdhci": 73.6, "fdc": 69.7, "megasas": 76.7,
    "xhci": 81.6, "ehci": 75.8, "ohci": 84.0, "uhci": 72.0,
    "e1000": 82.3, "e1000e": 64.4, "igb": 35.9, "eepro100": 90.5,
    "ne2000": 94.0, "pcnet": 94.4, "rtl8139": 83.1, "vmxnet3": 56.9,
    "ac97": 95.9, "cs4231a": 92.6, "es1370": 91.4, "sb16": 87.5,
    "intel-hda": 64.8, "ati": 82.6, "cirrus": 92.9,
    "virtio-blk": 55.4, "virtio-scsi": 58.0, "virtio-net": 25.7,
    "virtio-gpu": 45.5, "virtio-sound": 57.2, "virtio-balloon": 30.8,
    "virtio-crypto": 63.0, "virtio-iommu": 42.3, "virtio-mem": 28.6,
    "pl041": 83.9, "smc91c111": 93.0, "xlnx-zynqmp-can": 70.4, "xlnx-dp": 90.4,
}


@dataclass(frozen=True)
class Bug:
    """One that --known-bugs puts back."""

    title: str
    """A part of its finding's title."""
    sanitize: bool = False


# By the device that is fuzzed for each. These may guide work on the search.
TUNING_BUGS = {
    "ati": Bug("ati_mm_"),
    "e1000e": Bug("delayed_causes"),
    "fdc": Bug("fdctrl_transfer_handler", sanitize=True),
    "megasas": Bug("megasas_lookup_frame", sanitize=True),
    "nvme": Bug("nvme_directive_receive"),
    "pcnet": Bug("pcnet_rdra_addr"),
    "sdhci": Bug("sdhci_"),
    "virtio-blk": Bug("len > 0"),
    "virtio-crypto": Bug("cryptodev_builtin_close_session"),
    "virtio-gpu": Bug("heap-use-after-free", sanitize=True),
    "virtio-iommu": Bug("sz == output_size"),
    "virtio-scsi": Bug("scsi_disk_reset"),
    "virtio-sound": Bug("heap-buffer-overflow", sanitize=True),
}
# These only measure it.
HELD_OUT_BUGS = {
    "cirrus": Bug("cirrus_do_copy"),
    "e1000": Bug("start_xmit"),
    "eepro100": Bug("action_command"),
    "ehci": Bug("ehci_advance_state"),
    "intel-hda": Bug("intel_hda_xfer"),
    "lsi53c895a": Bug("lsi_do_dma"),
    "ne2000": Bug("ne2000_receive"),
    "ohci": Bug("usb_ep_get"),
    "pvscsi": Bug("pvscsi_", sanitize=True),
    "rtl8139": Bug("rtl8139_cplus_transmit_one"),
    "tulip": Bug("tulip_", sanitize=True),
    "uhci": Bug("usb_ep_get"),
    "xhci": Bug("xhci_ring_fetch"),
}


def _files() -> dict[str, Path]:
    return {file.stem: file for folder in (VIRTIO, PCI)
            for file in sorted(folder.glob("*.yml"))}


def names() -> list[str]:
    return list(_files())


def own_file(device: str) -> Path:
    if device in OWN_FILES:
        return Path(OWN_FILES[device])
    text = _files()[device].read_text()
    first = text.partition("\ncoverage:")[2].replace("[", " ").split()
    return Path(next(word for word in first if word != "-").rstrip(",]"))

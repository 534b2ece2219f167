"""The built-in device targets, and their known bugs."""

from dataclasses import dataclass
from pathlib import Path

from common import PROJECT

VIRTIO = PROJECT / "proxy/devices"
# With the file whose branches are counted.
PCI = {
    "ahci": "hw/ide/ahci.c",
    "e1000e": "hw/net/e1000e_core.c",
    "nvme": "hw/nvme/ctrl.c",
    "sdhci": "hw/sd/sdhci.c",
    "xhci": "hw/usb/hcd-xhci.c",
}


@dataclass(frozen=True)
class Bug:
    device: str
    title: str
    """A part of its finding's title."""
    flags: tuple[str, ...] = ()
    limit: int = 120


BUGS = {
    "crypto": Bug("virtio-crypto", "cryptodev_builtin_close_session"),
    "iommu": Bug("virtio-iommu", "sz == output_size"),
    "nvme": Bug("nvme", "nvme_directive_receive", limit=600),
    "gpu": Bug("virtio-gpu", "heap-use-after-free", ("--sanitize",), 600),
    "sound": Bug("virtio-sound", "heap-buffer-overflow", ("--sanitize",), 600),
}


def names() -> list[str]:
    return [*sorted(file.stem for file in VIRTIO.glob("*.yml")), *PCI]


def own_file(device: str) -> Path:
    """For a virtio device, the first in its `coverage` list."""
    if device in PCI:
        return Path(PCI[device])
    text = (VIRTIO / f"{device}.yml").read_text()
    first = text.partition("\ncoverage:")[2].replace("[", " ").split()
    return Path(next(word for word in first if word != "-").rstrip(",]"))

"""QEMU's own fuzzer, from the same source, for bench/ to compare against."""

from pathlib import Path

from . import flavours
from .base import DEVICE_OPTIONS, Base
from .source import Source
from .support import COMPILER, llvm, point_link, run

NAME = "peer"
PROGRAM = "qemu-fuzz-x86_64"
OPTIONS = (
    "--target-list=x86_64-softmmu",
    "--with-devices-x86_64=ringside",
    f"--cxx={llvm('clang++')}",
    "--enable-fuzzing",
    *DEVICE_OPTIONS,
    "--disable-debug-info",
)
PROFILED_FILES = (
    "hw/9pfs/9p.c", "hw/block/virtio-blk.c", "hw/char/virtio-serial-bus.c",
    "hw/display/virtio-gpu.c", "hw/ide/ahci.c", "hw/input/virtio-input.c",
    "hw/net/e1000e_core.c", "hw/net/virtio-net.c", "hw/scsi/virtio-scsi.c",
    "hw/sd/sdhci.c", "hw/usb/hcd-xhci.c", "hw/virtio/virtio-balloon.c",
    "hw/virtio/virtio-rng.c",
)


def _link_profiled(qemu: Base) -> Path:
    """A copy that counts branches, to replay the corpus of the timed one."""
    output = qemu.folder / f"{PROGRAM}-profiled"
    timed = qemu.folder / PROGRAM
    if output.exists() and output.stat().st_mtime > timed.stat().st_mtime:
        return output
    partial = output.with_suffix(".partial")
    words = qemu.link_command(PROGRAM)
    words[words.index("-o") + 1] = str(partial)
    for index, word in enumerate(words):
        if word.endswith(".o") and qemu.unit(word).source in PROFILED_FILES:
            unit = qemu.unit(word)
            words[index] = f"{word}.profiled.o"
            run([COMPILER, *unit.flags, *flavours.PROFILE, "-c", unit.path,
                 "-o", words[index]], cwd=qemu.folder)
    run([*words, *flavours.PROFILE], cwd=qemu.folder)
    return partial.replace(output)


def build(source: Source, into: Path) -> None:
    qemu = Base(source, OPTIONS)
    qemu.build([PROGRAM])
    point_link(into / NAME, qemu.folder / PROGRAM)
    point_link(into / f"{NAME}+profiled", _link_profiled(qemu))

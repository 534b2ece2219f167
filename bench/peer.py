"""QEMU's own fuzzer on each device that it shares with Ringside."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from common import BUILD, LLVM, BenchError, Result, Words, output_of

PEER = BUILD / "qemu" / "peer"
PROFILED = BUILD / "qemu" / "peer+profiled"


@dataclass(frozen=True)
class Device:
    file: str
    """The device's own, whose branches are counted."""
    configuration: str = ""
    """One of the peer's own, from its generic_fuzz_configs.h."""
    nic: str = ""
    """Its configurations for these reach the network, so they get a hub."""
    objects: str = ""

    @property
    def target(self) -> str:
        return "-".join(filter(None, ["generic-fuzz", self.configuration]))

    @property
    def environment(self) -> dict[str, str]:
        if not self.nic:
            return {}
        return {
            "QEMU_FUZZ_OBJECTS": self.objects,
            "QEMU_FUZZ_ARGS": f"-M q35 -nodefaults -device {self.nic},netdev=n"
            " -netdev hubport,id=n,hubid=0 -netdev hubport,id=sink,hubid=0",
        }


# By Ringside's names. scripts/qemu_build/peer.py must list each file too.
DEVICES = {
    "ahci": Device("hw/ide/ahci.c", "ahci-hd"),
    "e1000e": Device("hw/net/e1000e_core.c", nic="e1000e", objects="e1000e"),
    "sdhci": Device("hw/sd/sdhci.c", "sdhci-v3"),
    "virtio-9p": Device("hw/9pfs/9p.c", "virtio-9p-synth"),
    "virtio-balloon": Device("hw/virtio/virtio-balloon.c", "virtio-balloon"),
    "virtio-blk": Device("hw/block/virtio-blk.c", "virtio-blk"),
    "virtio-gpu": Device("hw/display/virtio-gpu.c", "virtio-gpu"),
    "virtio-input": Device("hw/input/virtio-input.c", "virtio-mouse"),
    "virtio-net": Device("hw/net/virtio-net.c", nic="virtio-net",
                         objects="virtio*"),
    "virtio-rng": Device("hw/virtio/virtio-rng.c", "virtio-rng"),
    "virtio-scsi": Device("hw/scsi/virtio-scsi.c", "virtio-scsi"),
    "virtio-serial": Device("hw/char/virtio-serial-bus.c", "virtio-serial"),
    "xhci": Device("hw/usb/hcd-xhci.c", "xhci"),
}
DEVICE_FILE = DEVICES["virtio-blk"].file

# libFuzzer's default would let one hang use up the whole run.
INPUT_TIMEOUT_SECONDS = 2
REPLAY_BATCH = 64


def _start(
    program: Path, device: Device, folder: Path, arguments: Words,
    profile: Path | None = None,
) -> subprocess.CompletedProcess[str]:
    environment = {"LLVM_PROFILE_FILE": str(profile)} if profile else {}
    return subprocess.run(
        [program, f"--fuzz-target={device.target}",
         f"-timeout={INPUT_TIMEOUT_SECONDS}", *arguments],
        cwd=folder,
        env={**os.environ, **device.environment, **environment},
        capture_output=True,
        text=True,
        errors="replace",
    )


def _provide_firmware(folder: Path) -> None:
    """The machine loads these from its working directory, and runs none."""
    for blob in Path("/usr/share/seabios").iterdir():
        (folder / blob.name).symlink_to(blob)
    for card in ("e1000", "e1000e", "virtio"):
        (folder / f"efi-{card}.rom").write_bytes(bytes(512))


def _replay(device: Device, folder: Path, inputs: list[Path]) -> None:
    """A process that dies writes no profile, so its inputs go one by one."""
    profile = folder / "%m.profraw"
    if _start(PROFILED, device, folder, inputs, profile).returncode != 0:
        for file in inputs:
            _start(PROFILED, device, folder, [file], profile)


def _branches(device: Device, folder: Path, corpus: Path) -> list[int]:
    inputs = sorted(corpus.iterdir())
    for first in range(0, len(inputs), REPLAY_BATCH):
        _replay(device, folder, inputs[first:first + REPLAY_BATCH])
    merged = folder / "merged.profdata"
    output_of([f"llvm-profdata-{LLVM}", "merge", "-o", merged,
               *folder.glob("*.profraw")])
    summary = json.loads(output_of(
        [f"llvm-cov-{LLVM}", "export", "-summary-only", PROFILED,
         f"-instr-profile={merged}"]))
    for file in summary["data"][0]["files"]:
        if file["filename"].endswith(device.file):
            branches = file["summary"]["branches"]
            return [branches["covered"], branches["count"]]
    raise BenchError(f"the peer's profile lacks {device.file}")


def run(folder: Path, seconds: int, device: str = "virtio-blk") -> Result:
    """It stops at a crash or a timeout, and is then started again."""
    _provide_firmware(folder)
    corpus = folder / "corpus"
    corpus.mkdir()
    executions = starts = 0
    began = time.monotonic()
    while (left := round(began + seconds - time.monotonic())) > 0:
        starts += 1
        done = _start(PEER, DEVICES[device], folder,
                      [f"-max_total_time={left}", "-print_final_stats=1",
                       corpus])
        log = folder / f"start-{starts}.log"
        log.write_text(done.stderr)
        count = re.search(r"number_of_executed_units: *(\d+)", done.stderr)
        if count is None:
            raise BenchError(f"QEMU's fuzzer counted nothing; see {log}")
        executions += int(count[1])
    rate = executions / (time.monotonic() - began)
    return {"rate": rate, "starts": starts,
            "branches": _branches(DEVICES[device], folder, corpus)}

"""Where bench/parsers starts: the repository's samples, docs and tests."""

import re
import shlex
import struct
import subprocess
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import common
from common import BUILD, PROJECT

SAMPLES = BUILD / "firmware"
UNIT = SAMPLES / "field_unit_deadlocked.elf"
FLASH = 0x08000000


def files(*globs: str) -> list[bytes]:
    return [path.read_bytes() for glob in globs
            for path in sorted(PROJECT.glob(glob)) if path.is_file()]


def pieces(pattern: bytes, *globs: str) -> list[bytes]:
    return [piece for text in files(*globs)
            for piece in re.findall(pattern, text, re.M | re.S)]


def examples(*pages: str) -> list[bytes]:
    """The blocks of code in these pages of the manual."""
    return pieces(rb"^```\w*\n(.*?)^```", *(f"docs/*/{p}.md" for p in pages))


def literals(*globs: str) -> list[bytes]:
    """The C++ strings in these tests that have more than one line."""
    plain = (
        b"".join(re.findall(rb'"((?:[^"\\\n]|\\.)*)"', run))
        .replace(b"\\n", b"\n").replace(b'\\"', b'"')
        for run in pieces(rb'(?:"(?:[^"\\\n]|\\.)*"\s*)+', *globs))
    return pieces(rb'R"\((.*?)\)"', *globs) + [s for s in plain if b"\n" in s]


def neighbours() -> dict[str, bytes]:
    """Files that a target file may name."""
    svd = (s for s in literals("tests/**/config/*.cc") if b"<cpu>" in s)
    return {"app.elf": (SAMPLES / "serial_parser.elf").read_bytes(),
            "app.bin": (SAMPLES / "serial_parser.bin").read_bytes(),
            "unit.elf": UNIT.read_bytes(),
            "chip.svd": next(svd)}


def _uf2(data: bytes) -> Iterator[bytes]:
    count = -(-len(data) // 256)
    for n in range(count):
        yield struct.pack("<4s7I476sI", b"UF2\n", 0x9E5D5157, 0,
                          FLASH + 256 * n, 256, n, count, 0,
                          data[256 * n:][:256], 0x0AB16F30)


def _dfu(body: bytes, version: int) -> bytes:
    body += struct.pack("<4H3sB", 0, 0, 0, version, b"UFD", 16)
    return body + struct.pack("<I", zlib.crc32(body) ^ 0xFFFFFFFF)


def _dfuse(data: bytes) -> bytes:
    element = struct.pack("<2I", FLASH, len(data)) + data
    target = struct.pack("<6sBI255s2I", b"Target", 0, 0, b"", len(element), 1)
    size = 11 + len(target + element)
    return _dfu(struct.pack("<5sBIB", b"DfuSe", 1, size, 1) + target + element,
                0x011A)


def dumps() -> list[bytes]:
    return [*files("corpus/*/*", "tests/fixtures/dumps/*"),
            *examples("inputs", "firmware-inputs", "pci", "vhost-user",
                      "process", "scenarios"),
            *literals("tests/proxy/**/*.cc")]


def reports() -> list[bytes]:
    return [*pieces(rb"^=== [^\n]*\n(.*?)(?=^=== |\Z)",
                    "tests/*/qtest/*.txt"),
            *(b"qemu-system-x86_64 %s -qtest stdio\nclock_step\n" % options
              for options in pieces(rb"^-[^\n]*",
                                    "tests/*/qtest/options.txt")),
            *files("tests/*/qtest/report.txt"), *examples("qtest-reports")]


def images() -> list[bytes]:
    raw = (SAMPLES / "serial_parser.bin").read_bytes()
    return [*files("build/firmware/serial_parser.*", "build/firmware/s*.elf",
                   "build/firmware/feature_m*.elf"),
            b"".join(_uf2(raw)), _dfu(raw, 0x0100), _dfuse(raw)]


def targets() -> list[bytes]:
    firmware = literals("tests/**/config/*.cc")
    heading = b"ringside: 1\nkind: firmware\nimage: app.elf\n"
    inferred = common.output_of(
        [common.RINGSIDE, "init", SAMPLES / "serial_parser.elf"]).encode()
    return [*files("tests/*/libvirt/*.xml", "harness/kinds/pci/devices/*"),
            *pieces(rb"^```yaml\n(.*?)^```", "docs/**/*.md"),
            *literals("tests/**/libvirt/*.cc", "tests/harness/catalog/*.cc",
                      "tests/system/vhost/*.cc"),
            *firmware, *(heading + keys for keys in firmware),
            re.sub(rb"\S*serial_parser.elf", b"app.elf", inferred)]


def recordings() -> list[bytes]:
    return examples("scenarios") + literals("tests/**/recording/*.cc")


def replies() -> list[bytes]:
    lines = pieces(rb"^[^#\n]+", "tests/parsers/replies.txt")
    return [bytes.fromhex(b"".join(lines).decode())]


def _guest_ram(packed: bool) -> bytes:
    """A ring with a past and a pending request, and Linux's records of it."""
    ram = bytearray(0x5000)
    kernel = 0xFFFF888000000000
    table, header, queue, head = 0x1000, 0x4000, 0x4100, 0x4420
    available, used = (0x2000, 0x3000) if packed else (0x1080, 0x10C0)
    struct.pack_into("<QQ", ram, header, 1, 9)
    for n, (at, size, flags) in enumerate(
            [(header, 16, 1), (header + 32, 64, 1), (header + 16, 1, 2)]):
        struct.pack_into("<QIHH", ram, table + 16 * n, at, size,
                         *((0, flags | 0x80) if packed else (flags, n + 1)))
    if not packed:
        struct.pack_into("<HH", ram, available, 0, 7)
        struct.pack_into("<HH", ram, used, 0, 6)
    struct.pack_into(
        "<18Q", ram, queue, kernel + head, kernel + head, 0, 0,
        kernel + head - 32, 0, 0, 0, 8, kernel + table, kernel + available,
        kernel + used, 0, kernel + 0x4200, 0, table, available, used)
    struct.pack_into("<3Q", ram, 0x4200, kernel, 0, 3 if packed else 0)
    struct.pack_into("<II5Q", ram, head - 24, 2, 0x1AF4, kernel, 0,
                     kernel + queue, kernel + queue, 1 << 29)
    return bytes(ram)


def _dumped_by_qemu(folder: Path) -> Iterator[bytes]:
    """The start of a kdump file, and gdb's core of a sample."""
    subprocess.run(
        ["qemu-system-x86_64", "-M", "microvm", "-m", "1M", "-nodefaults", "-S",
         "-display", "none", "-monitor", "stdio"], cwd=folder, check=True,
        input=b"dump-guest-memory -z kdump\nquit\n", capture_output=True)
    yield (folder / "kdump").read_bytes()[:65536]
    board = ("qemu-system-arm -M mps2-an385 -display none -serial null "
             f"-monitor none -gdb stdio -S -kernel {shlex.quote(str(UNIT))}")
    commands = (f"target remote | {board}", "break SysTick_Handler",
                "ignore 1 20", "continue", "set backtrace limit 2",
                "gcore core", "kill")
    subprocess.run(["gdb-multiarch", "-batch", "-nx", UNIT,
                    *(f"-ex={command}" for command in commands)],
                   cwd=folder, check=False, capture_output=True)
    yield (folder / "core").read_bytes()


def memory() -> list[bytes]:
    rams = [_guest_ram(False), _guest_ram(True)]
    elf = struct.pack("<4s3B9xHHI3QI6H" "2I6Q", b"\x7fELF", 2, 1, 1, 4, 62, 1,
                      0, 64, 0, 0, 64, 56, 1, 0, 0, 0,
                      1, 0, 120, 0, 0, 0x5000, 0x5000, 0)
    zephyr = (struct.pack("<2s2H2BI" "c2H9I" "cH2I", b"ZE", 2, 3, 5, 0, 0,
                          b"A", 1, 36, *[0x201] * 8, 0x20000000,
                          b"M", 1, 0x20000000, 0x20000040) + bytes(range(64)))
    logged = b"#CD:BEGIN#\n#CD:%s\n#CD:END#\n" % zephyr.hex().encode()
    with tempfile.TemporaryDirectory() as folder:
        return [*rams, elf + rams[0], zephyr, logged,
                *_dumped_by_qemu(Path(folder)),
                *literals("tests/**/dumps_test.cc", "tests/*/guest_ram.h")]


GROUPS: dict[str, Callable[[], list[bytes]]] = {
    seeds.__name__: seeds
    for seeds in (dumps, reports, images, targets, recordings, replies,
                  memory)
}

"""qemu-storage-daemon, with AFL++'s edges in its vhost-user-blk export."""

from pathlib import Path

from .base import Base
from .support import USE_LLD, digest, point_link, run

NAME = "storage-daemon"
PROGRAM = "storage-daemon/qemu-storage-daemon"
COMPILER = "afl-clang-fast"
INSTRUMENTED = (
    "block/export/vhost-user-blk-server.c",
    "block/export/virtio-blk-handler.c",
    "subprojects/libvhost-user/libvhost-user.c",
    "util/vhost-user-server.c",
)
# afl-clang-fast may be an older clang than the one that configured QEMU.
FLAGS = ("-w", "-fno-optimize-sibling-calls")
UNKNOWN_TO_IT = ("-fzero-call-used-regs", "-ftrivial-auto-var-init")


def _link(qemu: Base, output: Path) -> None:
    environment = {"AFL_QUIET": "1", "AFL_DONT_OPTIMIZE": "1"}
    link = qemu.link(PROGRAM)

    def instrument(name: str) -> str:
        unit = qemu.unit(name)
        if unit.source not in INSTRUMENTED:
            return name
        copy = f"{output}-{Path(unit.source).stem}.o"
        flags = [f for f in unit.flags if not f.startswith(UNKNOWN_TO_IT)]
        run([COMPILER, *flags, *FLAGS, "-c", unit.path, "-o", copy],
            cwd=qemu.folder, env=environment)
        return copy

    partial = output.with_suffix(".partial")
    run([COMPILER, USE_LLD, "-o", partial,
         *map(instrument, link.objects),
         "-Wl,--start-lib", *map(instrument, link.lazy_objects),
         "-Wl,--end-lib", *link.libraries],
        cwd=qemu.folder, env=environment)
    partial.replace(output)


def build(qemu: Base, into: Path) -> None:
    qemu.build([PROGRAM])
    output = qemu.folder / f"{NAME}-{digest([Path(__file__)])}"
    plain = qemu.folder / PROGRAM
    if not output.exists() or output.stat().st_mtime < plain.stat().st_mtime:
        _link(qemu, output)
    point_link(into / NAME, output)

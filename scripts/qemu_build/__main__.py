"""Builds flavours of QEMU and links them into a build folder."""

import argparse
import fcntl
import json
import re
import sys
from functools import cache
from pathlib import Path

from . import base, debian, devices, flavours, peer, source, storage_daemon
from .edits import Edits, NeedsOwnBuild
from .overlay import Overlay, our_flags
from .support import (
    COMPILER,
    PATCHES,
    BuildError,
    cache_dir,
    point_link,
    say,
    write_if_changed,
)


@cache
def _choose_base(tree: source.Source, architecture: str = "x86_64"
                 ) -> tuple[base.Base, Edits]:
    """Debian's, if it is at hand and the tree can be laid over it."""
    tarball = debian.downloaded_tarball()
    if (tarball and tree.is_default_series
            and (usual := source.prepare(tarball)) != tree):
        try:
            if usual.version != tree.version:
                raise NeedsOwnBuild(f"it is not {usual.version}")
            qemu = base.for_libraries(usual, architecture)
            return qemu, Edits(qemu, tree.tree)
        except NeedsOwnBuild as reason:
            say(f"Your QEMU gets a whole build of its own: {reason}")
    qemu = base.for_libraries(tree, architecture)
    return qemu, Edits(qemu, tree.tree)


def _default_series(tree: source.Source) -> source.Source:
    """For all but devices, which alone run on other versions."""
    return (tree if tree.is_default_series
            else source.prepare(debian.default_tarball()))


def _write_compile_commands(qemu: base.Base, into: Path) -> None:
    """For clang-tidy and editors: how our C sources are compiled."""
    commands = {}
    for flavour in map(flavours.parse, flavours.FIRST_ARCHITECTURES):
        flags = our_flags(qemu, flavour.architecture, PATCHES, qemu.source.tree)
        for folder in flavour.our_folders:
            for path in (PATCHES / "src" / folder).glob("*.c"):
                commands[path] = {
                    "directory": str(qemu.folder),
                    "file": str(path),
                    "arguments": [COMPILER, *flags, "-c", str(path)],
                }
    write_if_changed(
        into / "compile_commands.json", json.dumps(list(commands.values()))
    )


def _build_flavour(flavour: flavours.Flavour, tree: source.Source,
                   added: list[str], into: Path) -> None:
    is_device = flavour.role == "device"
    shares_base = flavour.architecture in flavours.FIRST_ARCHITECTURES
    qemu, edits = _choose_base(tree if is_device else _default_series(tree),
                               *[flavour.architecture] * (not shares_base))
    extra = devices.find(tree.tree, added if is_device and shares_base else [],
                         qemu.configs(flavour.architecture), flavour.configs)
    link = into / flavour.file_name
    try:
        point_link(link, Overlay(qemu, flavour, edits, extra).build())
    except BuildError:
        # What is left is of other source, and must not stand for this.
        link.unlink(missing_ok=True)
        raise


def _build(tree: source.Source, names: list[str], new_devices: list[str],
           into: Path) -> None:
    programs = (peer.NAME, storage_daemon.NAME)
    wanted = [flavours.parse(name) for name in names if name not in programs]
    qemu, _ = _choose_base(tree)
    # Ringside reads this too, to know which devices the user vouches for.
    record = into / "added-devices"
    old_devices = record.read_text().split() if record.exists() else []
    added = sorted({*old_devices, *new_devices})
    try:
        devices.find(tree.tree, added, set())
    except BuildError as error:
        advice = f"\n{record} lists those added before" * bool(old_devices)
        raise BuildError(f"{error}{advice}") from error
    point_link(into / "source", tree.tree)
    point_link(into / "base", qemu.folder)
    for flavour in wanted:
        _build_flavour(flavour, tree, added, into)
    if added:
        write_if_changed(record, " ".join(added))
    if tree.is_default_series:
        _write_compile_commands(qemu, into)
    if storage_daemon.NAME in names:
        storage_daemon.build(_choose_base(_default_series(tree))[0], into)
    if peer.NAME in names:
        peer.build(_default_series(tree), into)


def _device_name(word: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", word):
        raise argparse.ArgumentTypeError(f"{word!r} is not a device's name")
    return word


def _source(arguments: argparse.Namespace) -> source.Source:
    """It is remembered only once it has been seen to be a QEMU."""
    record: Path = arguments.remember
    origin: Path | None = (debian.newest_tarball() if arguments.newest
                           else arguments.qemu_src)
    if origin:
        tree = source.prepare(origin)
        write_if_changed(record, f"{origin}\n")
        return tree
    if record.exists():
        origin = Path(record.read_text().removesuffix("\n"))
        if not origin.exists():
            raise BuildError(f"{origin}: no such file or folder; {record}"
                             " names it as QEMU's source")
    return source.prepare(origin or debian.default_tarball())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, required=True)
    parser.add_argument("--remember", type=Path, required=True,
                        help="the file that names the source for later builds")
    parser.add_argument("--qemu-src", type=Path)
    parser.add_argument("--newest", action="store_true")
    parser.add_argument("--device", type=_device_name, action="append",
                        default=[])
    parser.add_argument("flavour", nargs="+")
    arguments = parser.parse_args()
    try:
        cache_dir().mkdir(parents=True, exist_ok=True)
        with open(cache_dir() / "lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say("Waiting for another build of QEMU")
                fcntl.flock(lock, fcntl.LOCK_EX)
            _build(_source(arguments), arguments.flavour, arguments.device,
                   arguments.into)
    except (BuildError, OSError) as error:
        print(f"build: {error}", file=sys.stderr)
        return 3
    except KeyboardInterrupt:
        say("Interrupted; the next build goes on from here")
        return 130
    return 0


sys.exit(main())

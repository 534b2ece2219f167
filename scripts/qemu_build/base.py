"""QEMU's own build, with none of our hooks. Flavours reuse its objects."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from . import progress
from .flavours import FIRST_ARCHITECTURES
from .source import Source
from .support import (
    COMPILER,
    PATCHES,
    USE_LLD,
    cache_dir,
    digest,
    run,
    say,
    write_if_changed,
)

COMMON_OPTIONS = (
    f"--cc={COMPILER}",
    "--python=/usr/bin/python3",
    "--without-default-features",
    "--without-default-devices",
    "--disable-download",
    "--disable-install-blobs",
    "--disable-docs",
    "--disable-werror",
    "--enable-pixman",
    "--enable-trace-backends=nop",
    f"--extra-ldflags={USE_LLD}",
)

# What the devices in qemu-patches/devices depend on.
DEVICE_OPTIONS = (
    "--enable-tcg",
    "--enable-fdt=system",
    "--enable-attr",
    "--enable-virtfs",
    "--enable-vhost-net",
    "--enable-vhost-user",
)

STORAGE_DAEMON_OPTIONS = ("--enable-vhost-user-blk-server", "--enable-tools")

LIBRARY_OPTIONS = (
    "--disable-debug-info",
    "--extra-cflags=-gline-tables-only -gdwarf-4 -fno-semantic-interposition",
    "-Db_staticpic=true",
)


@dataclass(frozen=True)
class Unit:
    """One compiled file. Relative paths start at the build folder."""

    source: str
    """Relative to the source tree; empty for a generated file."""
    path: str
    output: str
    """Empty if the base build has no object that will do."""
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Link:
    """What goes into one of QEMU's programs."""

    objects: tuple[str, ...]
    lazy_objects: tuple[str, ...]
    """Members of archives, linked only where something needs them."""
    libraries: tuple[str, ...]


@cache
def _split_flags(command: str) -> tuple[str, ...]:
    """shlex is slow, and thousands of files share a few sets of flags."""
    return tuple(shlex.split(command)[1:])


class Base:
    def __init__(self, source: Source, options: Sequence[str],
                 architectures: Sequence[str] = ()) -> None:
        """Configures it, unless that has been done."""
        self.source = source
        self.architectures = architectures
        options = [*COMMON_OPTIONS, *options]
        key = digest([str(source.tree), *options])
        self.folder = cache_dir() / f"qemu-{source.version}-{key}"
        self._environment = source.meson_environment()
        for devices in (PATCHES / "devices").glob("*.mak"):
            folder = f"configs/devices/{devices.stem}-softmmu"
            write_if_changed(
                source.tree / folder / "ringside.mak", devices.read_text()
            )
        configured = self.folder / "configured"
        if not configured.exists():
            say(f"Configuring QEMU {source.version}")
            self.folder.mkdir(parents=True, exist_ok=True)
            run([source.tree / "configure", *options], cwd=self.folder,
                env=self._environment)
            configured.touch()
        self.build(["build.ninja"])

    def build(self, targets: Sequence[str]) -> None:
        """Resumes where an interrupted build stopped."""
        progress.ninja(f"QEMU {self.source.version}", targets, self.folder,
                       self._environment)

    @cached_property
    def _commands(self) -> dict[str, dict[str, str]]:
        listing = run(["ninja", "-t", "compdb", "-x"], cwd=self.folder)
        return {entry["output"]: entry for entry in json.loads(listing)}

    @cache
    def unit(self, output: str) -> Unit:
        entry = self._commands[output]
        flags = _split_flags(entry["command"].partition(" -MD ")[0])
        path = (self.folder / entry["file"]).parent.resolve()
        path /= Path(entry["file"]).name
        in_tree = path.is_relative_to(self.source.tree)
        return Unit(
            source=str(path.relative_to(self.source.tree)) if in_tree else "",
            path=entry["file"],
            output=output,
            flags=flags,
        )

    def command(self, output: str) -> str | None:
        return self._commands.get(output, {}).get("command")

    @cache
    def configs(self, architecture: str) -> set[str]:
        """The CONFIG_ names that are on."""
        names = (f"{architecture}-softmmu-config-devices.h", "config-host.h")
        self.build(names[:1])
        text = "".join((self.folder / name).read_text() for name in names)
        return set(re.findall(r"^#define (CONFIG_\w+)", text, re.M))

    def link_command(self, program: str) -> list[str]:
        return shlex.split(self._commands[program]["command"])

    @cache
    def link(self, program: str) -> Link:
        words = self.link_command(program)
        archives = dict.fromkeys(w for w in words if w.endswith(".a"))
        members = [
            member
            for archive in archives
            for member in self.link_command(archive)
            if member.endswith(".o")
        ]
        return Link(
            objects=tuple(w for w in words if w.endswith(".o")),
            lazy_objects=tuple(members),
            libraries=tuple(
                w for w in words if w.endswith(".so") or w.startswith("-l")
            ),
        )


def for_libraries(source: Source, architecture: str) -> Base:
    """Only the default series has more to give than devices."""
    is_whole = source.is_default_series and architecture in FIRST_ARCHITECTURES
    names = FIRST_ARCHITECTURES if is_whole else (architecture,)
    return Base(source, [
        "--target-list=" + ",".join(f"{name}-softmmu" for name in names),
        *(f"--with-devices-{name}=ringside" for name in names),
        *DEVICE_OPTIONS,
        *(STORAGE_DAEMON_OPTIONS if is_whole else ()),
        *LIBRARY_OPTIONS,
    ], names)

"""How each source is compiled, and which of our files it includes."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from qemu_build.support import PROJECT

DATABASES = ("build/compile_commands.json", "build/qemu/compile_commands.json")
FIRMWARE = PROJECT / "firmware"
OUR_HEADERS = (
    rf"^({re.escape(str(PROJECT))}/(build/)?)?(\.\.?/)*"
    r"(bench|firmware|harness|proxy|qemu-patches|tests)/"
)


@cache
def text_of(path: Path) -> str:
    return path.read_text(errors="replace")


@cache
def _included_names(path: Path) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', text_of(path), re.M)


@cache
def _our_file(folder: Path, name: str) -> Path | None:
    path = (folder / name).resolve()
    return path if path.is_relative_to(PROJECT) and path.is_file() else None


@dataclass(frozen=True)
class Unit:
    source: Path
    directory: Path
    flags: tuple[str, ...]
    header_filter: str = OUR_HEADERS

    @cached_property
    def files(self) -> set[Path]:
        """The source, and every file of ours that an #include might mean."""
        folders = [self.directory / flag[2:] for flag in self.flags
                   if flag.startswith("-I")]
        found = {self.source}
        unread = [self.source]
        while unread:
            file = unread.pop()
            new = {path for name in _included_names(file)
                   for folder in (file.parent, *folders)
                   if (path := _our_file(folder, name))} - found
            found |= new
            unread += new
        return found


def _flags(command: list[str], source: str) -> Iterator[str]:
    """A compile command without its programs, its input and its outputs."""
    first = next(i for i, word in enumerate(command) if word.startswith("-"))
    words = iter(command[first:])
    for word in words:
        if word in ("-o", "-MF", "-MQ", "-include-pch"):
            next(words)
        elif word in ("-I", "-isystem", "-iquote"):
            yield word + next(words)
        elif word not in ("-c", "-MD", source):
            yield word


def _sources_in(file: Path) -> list[Path]:
    """Meson joins several sources in a file that only includes them."""
    if not re.search(r"-unity\d+\.cpp$", file.name):
        return [file]
    return [Path(name).resolve() for name in _included_names(file)]


def known_units() -> Iterator[Unit]:
    for database in DATABASES:
        entries = json.loads((PROJECT / database).read_text())
        # The unit tests compile the product again. Its own command comes last.
        for entry in reversed(entries):
            directory = Path(entry["directory"])
            command = entry.get("arguments") or shlex.split(entry["command"])
            flags = tuple(_flags(command, entry["file"]))
            for source in _sources_in((directory / entry["file"]).resolve()):
                yield Unit(source, directory, flags)
    flags = tuple((FIRMWARE / "compile_flags.txt").read_text().splitlines())
    for source in FIRMWARE.rglob("*.c"):
        yield Unit(source, FIRMWARE, flags, header_filter=".*")

"""Checks that our --wrap hooks take effect. The linker never says."""

import fnmatch
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .support import PATCHES, BuildError, llvm, run

LIST = PATCHES / "hooks.txt"
PREFIX = "__wrap_"


@dataclass(frozen=True)
class Hook:
    names: tuple[str, ...]
    """What the function is called, in one version of QEMU or another."""
    callers: tuple[str, ...]
    """Globs of QEMU's files. Some file of each must call it."""


@dataclass
class Symbols:
    defined: set[str] = field(default_factory=set)
    used: set[str] = field(default_factory=set)


def listed(folders: Iterable[str]) -> list[Hook]:
    """The hooks of our sources in those folders."""
    rows = [line.split() for line in LIST.read_text().splitlines()]
    return [Hook(tuple(row[1].split("|")), tuple(row[2:]))
            for row in rows if row and row[0] in folders]


def read_symbols(objects: Iterable[str], folder: Path) -> dict[str, Symbols]:
    symbols = {name: Symbols() for name in objects}
    listing = run([llvm("llvm-nm"), "--extern-only", "--portability",
                   "--print-file-name", "--no-sort", *symbols], cwd=folder)
    for line in listing.splitlines():
        file, _, entry = line.partition(": ")
        name, kind = entry.split()[:2]
        found = symbols[file]
        (found.used if kind in "Uw" else found.defined).add(name)
    return symbols


def wrapped(ours: Iterable[Symbols]) -> set[str]:
    return {name.removeprefix(PREFIX) for symbols in ours
            for name in symbols.defined if name.startswith(PREFIX)}


def check(hooks: Iterable[Hook], wraps: set[str],
          qemu: Mapping[str, Symbols]) -> None:
    """`qemu` is by source file. A call within a file passes the linker by."""
    problems = []
    known: set[str] = set()
    for hook in hooks:
        known.update(hook.names)
        names = wraps.intersection(hook.names)
        if not names:
            problems.append(f"{hook.names[0]}: none of our sources wraps it")
            continue
        callers = [file for file, symbols in qemu.items()
                   if names & symbols.used]
        problems += [
            f"{min(names)}: no file of {glob} calls it through the linker"
            for glob in hook.callers if not fnmatch.filter(callers, glob)]
    problems += [f"{name}: {LIST.name} does not list it"
                 for name in sorted(wraps - known)
                 if any(name in symbols.defined for symbols in qemu.values())]
    used = set().union(*(symbols.used for symbols in qemu.values()))
    problems += [f"{name}: calls go to the C library's __{name}_chk instead"
                 for name in sorted(wraps)
                 if f"__{name}_chk" in used - wraps]
    if problems:
        raise BuildError(
            "these hooks do not intercept what they should in this QEMU, so"
            " its snapshots would not be exact:\n  " + "\n  ".join(problems)
            + f"\nSee qemu-patches/{LIST.name}.")

"""Chooses sources that can be checked as one file.

clang-tidy spends nearly all its time in library headers, which a batch has only
once. The choice rests on how clang-format lays code out. A wrong one costs only
time, as a batch that does not compile is taken apart.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from qemu_build.support import PROJECT

from .units import Unit, text_of

LARGEST = 30
ALIAS = re.compile(r"(?:using|namespace) (\w+) =|using [\w:]+::(\w+);")
DEFINITION = re.compile(
    r"(?:class|struct|enum class|enum) (\w+)"
    r"|(?![A-Z_]+\(|using |namespace )[\w\[].*?(?<![\w:])(\w+)(?:[(\[{;]| =)")


def _namespace(source: Path) -> str | None:
    """Nothing for a source that would leak names or macros into the next."""
    text = text_of(source)
    last = re.search(r"^}  // namespace (ringside\S*)\n\Z", text, re.M)
    return last[1] if last and "\n#define" not in text else None


@cache
def _names(source: Path) -> dict[str, str]:
    """What it declares, each with a value that is equal if two can coexist."""
    names = {}
    for line in text_of(source).splitlines():
        alias = ALIAS.match(line)
        if found := alias or DEFINITION.match(line):
            name = f"{_namespace(source)}::{found[1] or found[2]}"
            names[name] = line if alias else str(source)
    return names


def _area(unit: Unit) -> str:
    return unit.source.relative_to(PROJECT).parts[0]


def _fits(unit: Unit, batch: Sequence[Unit]) -> bool:
    return len(batch) < LARGEST and all(
        _area(other) == _area(unit) and _namespace(other.source)
        and all(_names(other.source).get(name, value) == value
                for name, value in _names(unit.source).items())
        for other in batch)


def plan(units: Iterable[Unit]) -> list[list[Unit]]:
    """The largest come first, so that no core waits long at the end."""
    batches: list[list[Unit]] = []
    for unit in sorted(units, key=lambda unit: unit.source):
        for batch in batches if _namespace(unit.source) else ():
            if _fits(unit, batch):
                batch.append(unit)
                break
        else:
            batches.append([unit])
    return sorted(batches, key=len, reverse=True)


def join(batch: Sequence[Unit], path: Path) -> Unit:
    """One main file, since some checks pass over what is only included."""
    path.write_text("".join(text_of(unit.source) for unit in batch))
    flags = dict.fromkeys(flag for unit in batch for flag in unit.flags)
    # A variable may well be named like a function of an earlier source.
    return Unit(path, batch[0].directory,
                (*flags, "-Wno-shadow", "-ferror-limit=0"))


def suspects(batch: Sequence[Unit], joined: Unit, output: str) -> list[Unit]:
    """The sources behind the errors in `output`; all, if that is unclear."""
    owners = [unit for unit in batch
              for _ in range(text_of(unit.source).count("\n"))]
    found = set()
    for name, line in re.findall(r"^(.+?):(\d+):\d+: error: ", output, re.M):
        path = (joined.directory / name).resolve()
        if path == joined.source:
            found.add(owners[int(line) - 1])
        else:
            found |= {unit for unit in batch if path in unit.files}
    return [unit for unit in batch if unit in found or not found]

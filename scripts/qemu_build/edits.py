"""A user's tree, as what it changes in the tree of a base build.

The base's object for a file is reused unless the compiler, by its own list of
what it read, met a file that differs. Any change that could alter flags or
generated code is refused, but for the few forms that are handled here.
"""

import filecmp
import fnmatch
import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from . import recipes
from .base import Base, Unit
from .support import run, write_if_changed

# Nothing in these goes into our programs.
UNUSED_FOLDERS = ("docs", "tests", "roms", "pc-bios", "po", "rust", "contrib")
UNUSED_FILES = (".*", "*.rst", "MAINTAINERS", "ringside.mak", "*.wrap")
C_SUFFIXES = (".c", ".h", ".inc")
# Whatever is added to these is built for each architecture.
SHARED_SETS = ("system_ss", "specific_ss")


class NeedsOwnBuild(Exception):
    """Says which change cannot be laid over the base build."""


def _files(tree: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(tree):
        inner = Path(folder).relative_to(tree)
        folders[:] = [
            name for name in folders
            if not name.startswith(".") and name != "__pycache__"
            and str(inner / name) not in UNUSED_FOLDERS
        ]
        unused = {name for glob in UNUSED_FILES
                  for name in fnmatch.filter(names, glob)}
        yield from (str(inner / name) for name in names if name not in unused)


class Edits:
    def __init__(self, base: Base, tree: Path) -> None:
        """Raises NeedsOwnBuild."""
        self.tree = tree
        self._base = base
        self._generated = base.folder / "ringside" / f"for-{tree.name}"
        self._traces: set[str] = set()
        self._recipes: list[tuple[set[recipes.Recipe], ...]] = []
        self._endings: list[str] = []
        """Of the paths that the compiler may have read, and that differ."""
        self.changes_headers = False
        if tree != base.source.tree:
            self._compare()
        self._stale = self._find_stale() if self._endings else set()

    def _compare(self) -> None:
        original = self._base.source.tree
        old, new = set(_files(original)), set(_files(self.tree))
        for name in sorted(old | new):
            if name in old and name in new:
                if not filecmp.cmp(original / name, self.tree / name, False):
                    self._take_change(name)
            elif name.startswith("subprojects/"):
                continue  # A checkout has others than a release.
            elif name.endswith(C_SUFFIXES):
                # A new header could be found ahead of an old one of its name.
                self._endings.append(name if name in old else Path(name).name)
            elif name in old:
                raise NeedsOwnBuild(f"{name} is missing")

    def _take_change(self, name: str) -> None:
        path = Path(name)
        if name.endswith(C_SUFFIXES) and path.parts[0] != "subprojects":
            self._endings.append(name)
            self.changes_headers |= path.parts[0] == "include"
        elif path.name == "trace-events":
            self._generate_traces(path)
        elif path.name == "meson.build" and path.parts[0] == "hw":
            self._check_recipes(name)
        elif path.name == "Kconfig" and path.parts[0] == "hw":
            self._check_kconfig(name)
        else:
            raise NeedsOwnBuild(f"{name} differs")

    def _enabled(self) -> set[str]:
        return set().union(*map(self._base.configs, self._base.architectures))

    def _check_recipes(self, name: str) -> None:
        old, old_rest = recipes.read_recipes(self._base.source.tree, name)
        new, new_rest = recipes.read_recipes(self.tree, name)
        # A recipe inside a block, or with a library, depends on more.
        conditional = "if" in new_rest or "foreach" in new_rest
        for recipe in old ^ new:
            switches = {c for c in recipe.conditions if c.startswith("CONFIG_")}
            matters = switches <= self._enabled() or recipe.stubs
            if matters and (recipe.source_set not in SHARED_SETS or conditional
                            or switches != recipe.conditions):
                raise NeedsOwnBuild(f"{name} changes what is built")
        if old_rest != new_rest:
            raise NeedsOwnBuild(f"{name} differs in more than devices' files")
        self._recipes.append((old, new))

    def _check_kconfig(self, name: str) -> None:
        """The base turns on only what is listed or selected."""
        old = recipes.read_kconfig(self._base.source.tree / name)
        new = recipes.read_kconfig(self.tree / name)
        for config in sorted({"", *self._enabled()}):
            if old.get(config) != new.get(config):
                raise NeedsOwnBuild(f"{name} changes {config or 'its sources'}")

    def _generate_traces(self, events: Path) -> None:
        group = "_".join(events.parent.parts) or "root"
        for output in (f"trace/trace-{group}.h", f"trace/trace-{group}.c"):
            if (command := self._base.command(output)) is None:
                continue
            scratch = self._generated / f"{output}.new"
            scratch.parent.mkdir(parents=True, exist_ok=True)
            run([*shlex.split(command)[:-2], self.tree / events, scratch],
                cwd=self._base.folder)
            write_if_changed(self._generated / output, scratch.read_text())
            self._traces.add(output)
            self._endings.append(Path(output).name)

    def _find_stale(self) -> set[str]:
        self._base.build([f"qemu-system-{name}"
                          for name in self._base.architectures])
        listing = run(["ninja", "-t", "deps"], cwd=self._base.folder)
        endings = [f"/{ending}\n" for ending in self._endings]
        return {
            record.partition(":")[0]
            for record in listing.split("\n\n")
            if any(ending in f"{record}\n" for ending in endings)
        }

    def moved_files(self, architecture: str) -> tuple[set[str], set[str]]:
        """The files that changed recipes add to the build, and take from it."""
        configs = self._base.configs(architecture)
        before: set[str] = set()
        after: set[str] = set()
        for old, new in self._recipes:
            before |= recipes.chosen_files(old, configs)
            after |= recipes.chosen_files(new, configs)
        return after - before, before - after

    def flags(self, flags: tuple[str, ...]) -> tuple[str, ...]:
        """The same, finding the user's headers."""
        old = self._base.source.tree.name
        moved = (flag if "/subprojects/" in flag
                 else flag.replace(old, self.tree.name) for flag in flags)
        return (*[f"-iquote{self._generated}"] * bool(self._traces), *moved)

    def adapt(self, unit: Unit) -> Unit:
        """The unit as it is if its object will do, or else with no object."""
        if unit.output not in self._stale:
            return unit
        path = unit.path
        if path in self._traces:
            path = str(self._generated / path)
        elif unit.source and not unit.source.startswith("subprojects/"):
            path = str(self.tree / unit.source)
        return replace(unit, path=path, output="", flags=self.flags(unit.flags))

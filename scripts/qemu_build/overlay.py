"""Makes a flavour: recompiles the few files that differ, and relinks.

An object is named by a hash of its source and flags, so flavours share it.
Our own sources are copied into the cache under a hash of their contents, so
checkouts share it too.
"""

import fnmatch
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import flavours, hooks, patches, progress
from .base import Base, Unit
from .devices import Additions
from .edits import Edits
from .flavours import Flavour
from .support import (
    COMPILER,
    PATCHES,
    USE_LLD,
    digest,
    llvm,
    run,
    say,
    write_if_changed,
)

RULES = f"""\
rule compile
  command = {COMPILER} $flags -MD -MQ $out -MF $out.d -o $out -c $in $after
  depfile = $out.d
  deps = gcc
"""

OUR_FLAGS = ("-Werror", "-Wno-missing-prototypes")
# By architecture, a file of QEMU's that is compiled for that target alone.
FLAGS_LIKE = {"x86_64": "target/i386/cpu.c", "arm": "system/physmem.c",
              "aarch64": "target/arm/cpu64.c"}


def _static_glib() -> list[str]:
    """GLib's state must be restored too, so each library has its own copy."""
    needs = run(["pkg-config", "--static", "--libs-only-l", "glib-2.0"]).split()
    return ["-l:libglib-2.0.a", *(name for name in needs if "glib" not in name)]


def _matches(source: str, globs: Iterable[str]) -> bool:
    return any(fnmatch.fnmatch(source, glob) for glob in globs)


def _path(path: str | Path) -> str:
    return re.sub(r"([$ :])", r"$\1", str(path))


def _words(words: Iterable[str | Path]) -> str:
    return shlex.join(str(word) for word in words).replace("$", "$$")


def _guard_section(source: str) -> str:
    return "guards_" + re.sub(r"\W", "_", source)


def _target_flags(base: Base, architecture: str) -> tuple[str, ...]:
    units = map(base.unit, base.link(f"qemu-system-{architecture}").objects)
    return next(unit.flags for unit in units
                if unit.source == FLAGS_LIKE[architecture])


def _probed(tree: Path) -> list[str]:
    """The names that compat.h wants defined for this tree."""
    header = (PATCHES / "src/ringside/compat.h").read_text()
    return [name
            for name, file, text in re.findall(r"probe (RS_\w+) (\S+) (.*)",
                                               header)
            if (tree / file).exists()
            and text.encode() in (tree / file).read_bytes()]


def our_flags(base: Base, architecture: str, root: Path,
              tree: Path) -> list[str]:
    """How to compile our sources, which lie under `root`, for `tree`."""
    return [*_target_flags(base, architecture), *OUR_FLAGS,
            *(f"-D{name}" for name in _probed(tree)),
            f"-I{root}/include", f"-I{root}/src"]


class Overlay:
    def __init__(self, base: Base, flavour: Flavour, edits: Edits,
                 devices: Additions) -> None:
        self._base = base
        self._edits = edits
        self._devices = devices if flavour.role == "device" else Additions()
        self._flavour = flavour
        self._folder = base.folder / "ringside"
        self._rules = [f"builddir = {_path(self._folder)}", RULES]
        self._with_edges: list[str] = []
        self._left_out: list[Path] = []
        self._ours = self._copy_our_sources()
        self._patched = self._apply_patches()
        self._instrumented = (
            [*flavours.instrumented_files(flavour), *devices.instrumented]
            if flavour.role == "device"
            else []
        )

    def _copy_our_sources(self) -> Path:
        files = sorted(
            path
            for folder in ("include", "src")
            for path in (PATCHES / folder).rglob("*")
            if path.is_file()
        )
        names = [str(path.relative_to(PATCHES)) for path in files]
        copy = self._folder / f"ours-{digest([*names, *files])}"
        for name, path in zip(names, files):
            write_if_changed(copy / name, path.read_text())
        return copy

    def _apply_patches(self) -> dict[str, Path]:
        """Patched copies, by the name of the file that each stands in for."""
        flavour = self._flavour
        patched = patches.apply(self._edits.tree, flavour.hooks,
                                [*flavour.bugs, *flavour.shortcuts])
        self._left_out = patched.left_out
        copies = {}
        for name, text in patched.texts.items():
            copies[name] = self._folder / f"source-{digest([text])}" / name
            write_if_changed(copies[name], text)
        return copies

    def _compile(
        self, source: str | Path, name: str, flags: Sequence[str],
        after: str = "",
    ) -> str:
        key = digest([str(source), *flags, after])
        # The linker script tells objects apart by these names.
        output = f"ringside/objects/{name.replace('/', '_')}-{key}.o"
        self._rules.append(
            f"build {output}: compile {_path(source)}\n"
            f"  flags = {_words(flags)}\n"
            f"  after = {after.replace('@OUT@', output)}"
        )
        return output

    def _switches_for(self, unit: Unit) -> list[str]:
        """A board may test for an added device with #ifdef."""
        if not (self._devices.configs and unit.source.startswith("hw/")):
            return []
        text = (self._edits.tree / unit.source).read_text(errors="replace")
        named = set(re.findall(r"CONFIG_\w+", text))
        return [f"-D{name}" for name in sorted(named & self._devices.configs)
                if "CONFIG_DEVICES" in named]

    def _qemu_object(self, unit: Unit) -> str:
        """The base build's object, or one that differs as the flavour asks."""
        flavour = self._flavour
        first: list[str] = []
        extra = self._switches_for(unit)
        after = ""
        device = _matches(unit.source, self._instrumented)
        if device and not flavour.stock:
            extra += flavours.EDGES
            extra += (flavours.PROFILE if flavour.profiled
                      else flavours.SEPARATE_TESTS + flavours.SEPARATE_CASES)
            if flavour.is_for_speed and not flavour.sanitized:
                extra += flavours.LOGGED_MEMCMP
            self._with_edges.append(unit.source)
            after = (
                f"&& {llvm('llvm-objcopy')} --rename-section "
                f"__sancov_guards={_guard_section(unit.source)} @OUT@"
            )
        if (flavour.architecture not in flavours.FIRST_ARCHITECTURES
                and _matches(unit.source, flavours.IDLE_FILES)):
            extra += ["-O0", "-U_FORTIFY_SOURCE"]
        if flavour.is_for_speed and _matches(unit.source, flavours.HOT_FILES):
            extra += flavours.ONE_THREAD
        if flavour.sanitized and (
            device or _matches(unit.source, flavours.SANITIZED_FILES)
        ):
            extra += flavours.SANITIZE
        source: str | Path = unit.path
        if unit.source in self._patched:
            source = self._patched[unit.source]
            tree = self._base.source.tree if unit.output else self._edits.tree
            beside = (tree / unit.source).parent
            extra += ["-iquote", str(beside)]
            # Patched files that are included must be found before QEMU's own.
            first = [
                f"-iquote{copy.parent}"
                for name, copy in sorted(self._patched.items())
                if not name.endswith(".c")
            ]
            if "ringside/" in source.read_text():
                extra += [f"-I{self._ours}/src"]
        if unit.output and not extra:
            return unit.output
        flags = [*first, *unit.flags, *extra]
        name = unit.source or Path(unit.path).name
        return self._compile(source, name, flags, after)

    def _edge_table(self) -> Path:
        sections = {name: _guard_section(name) for name in self._with_edges}
        lines = ['#include "device/coverage.h"']
        lines += [
            f"extern uint32_t __{end}_{section}[] __attribute__((weak));"
            for section in sections.values()
            for end in ("start", "stop")
        ]
        lines.append("const RsEdges rs_edges[] = {")
        lines += [
            f'{{"{name}", __start_{section}, __stop_{section}}},'
            for name, section in sorted(sections.items())
        ]
        text = "\n".join([*lines, "{0}};\n"])
        table = self._folder / f"edges-{digest([text])}.c"
        write_if_changed(table, text)
        return table

    def _library_arguments(self) -> tuple[list[str], list[str]]:
        """Our objects, and the options that make a library of it all."""
        flavour = self._flavour
        flags = our_flags(self._base, flavour.architecture, self._ours,
                          self._edits.tree)
        if self._edits.changes_headers:
            flags = list(self._edits.flags(tuple(flags)))
        sources = [
            path
            for folder in flavour.our_folders
            for path in sorted((self._ours / "src" / folder).glob("*.c"))
            if flavour.sanitized or path.name != "sanitizer.c"
        ]
        options = [
            "-shared",
            "-Wl,-z,now,-z,norelro,--build-id",
            f"-Wl,--script={self._ours}/src/libqemu.ld",
            f"-Wl,--version-script={self._ours}/src/libqemu.map",
        ]
        if self._with_edges:
            sources.append(self._edge_table())
        if flavour.sanitized:
            flags += ["-DRINGSIDE_SANITIZED", "-fno-omit-frame-pointer"]
            options += ["-fsanitize=address"]
        else:
            options += ["-Wl,--no-undefined"]
        if flavour.is_for_speed:
            flags += flavours.ONE_THREAD
        if flavour.profiled:
            flags += ["-DRINGSIDE_PROFILED"]
            options += ["-fprofile-instr-generate"]
        objects = [self._compile(s, f"rs/{s.name}", flags) for s in sources]
        return objects, options

    def _units(self, objects: Iterable[str]) -> list[Unit]:
        return [self._edits.adapt(self._base.unit(name)) for name in objects]

    def _with_our_devices(self, units: list[Unit]) -> list[Unit]:
        architecture = self._flavour.architecture
        added, dropped = self._edits.moved_files(architecture)
        added |= self._devices.instrumented
        dropped |= self._devices.dropped
        flags = self._edits.flags(_target_flags(self._base, architecture))
        return [unit for unit in units if unit.source not in dropped] + [
            Unit(name, str(self._edits.tree / name), "", flags)
            for name in sorted(added - {unit.source for unit in units})
        ]

    def _wrap_options(self, sources: dict[str, str],
                      ours: list[str]) -> list[str]:
        """`sources` has the source of each of QEMU's objects."""
        symbols = hooks.read_symbols([*sources, *ours], self._base.folder)
        wraps = hooks.wrapped(symbols[name] for name in ours)
        hooks.check(hooks.listed(self._flavour.our_folders), wraps,
                    {sources[name] or name: symbols[name] for name in sources})
        return [f"-Wl,--wrap={name}" for name in sorted(wraps)]

    def _make(self, objects: list[str]) -> None:
        flavour = self._flavour
        self._base.build([name for name in objects
                          if not name.startswith("ringside/")])
        rules = self._folder / f"{flavour.name}.ninja"
        write_if_changed(rules, "\n".join([*self._rules, ""]))
        progress.ninja(f"QEMU's {flavour.name} flavour", ["-f", rules],
                       self._base.folder)

    def _is_fresh(self, output: Path, objects: list[str]) -> bool:
        return output.exists() and output.stat().st_mtime_ns >= max(
            (self._base.folder / name).stat().st_mtime_ns for name in objects)

    def _link(self, output: Path, arguments: list[str]) -> None:
        listing, partial = Path(f"{output}.rsp"), Path(f"{output}.new")
        listing.write_text(shlex.join(arguments))
        run([COMPILER, USE_LLD, "-o", partial, f"@{listing}"],
            cwd=self._base.folder)
        partial.replace(output)
        for patch in self._left_out:
            cost = ("so this flavour lacks that bug"
                    if patch in self._flavour.bugs
                    else "which costs only speed")
            say(f"{patch.name} does not fit this QEMU, {cost}")

    def build(self) -> Path:
        flavour = self._flavour
        link = self._base.link(f"qemu-system-{flavour.architecture}")
        sources = {
            self._qemu_object(unit): unit.source
            for unit in self._with_our_devices(self._units(link.objects))
            if flavour.stock or unit.source != "system/main.c"
        }
        lazy = {self._qemu_object(unit): unit.source
                for unit in self._units(link.lazy_objects)}
        libraries = list(link.libraries)
        ours: list[str] = []
        if flavour.stock:
            options = [*flavours.SANITIZED_PROGRAM] * flavour.sanitized
        else:
            ours, options = self._library_arguments()
            libraries = [name for name in libraries if "glib" not in name]
            libraries += _static_glib()
        arguments = [*options, *sources, *ours, "-Wl,--start-lib", *lazy,
                     "-Wl,--end-lib", *libraries]
        key = digest([*arguments, hooks.LIST])
        output = self._folder / f"{key}-{flavour.file_name}"
        objects = [*sources, *lazy, *ours]
        self._make(objects)
        if not self._is_fresh(output, objects):
            wraps = self._wrap_options(sources | lazy, ours) if ours else []
            self._link(output, [*wraps, *arguments])
        return output

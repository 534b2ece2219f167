"""Devices that the user adds by name, on top of the base build."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import recipes
from .support import BuildError


@dataclass(frozen=True)
class Additions:
    """Files, relative to the source tree."""

    instrumented: frozenset[str] = frozenset()
    """The base build may have some of them already."""
    dropped: frozenset[str] = frozenset()
    """Stubs that they replace."""
    configs: frozenset[str] = frozenset()
    """The CONFIG_ names that have come on."""


def _mentions(tree: Path, words: Sequence[str]) -> Iterator[tuple[Path, str]]:
    encoded = [word.encode() for word in words]
    for folder in ("hw", "include/hw"):
        for path in (tree / folder).rglob("*.[ch]"):
            data = path.read_bytes()
            if any(word in data for word in encoded):
                yield path, data.decode(errors="replace")


def _defining_files(tree: Path, name: str) -> set[str]:
    """Those that register the type, by its name or by a macro for that."""
    quoted = re.escape(f'"{name}"')
    macros = [
        macro
        for _, text in _mentions(tree, [f'"{name}"'])
        for macro in re.findall(rf"#\s*define\s+(\w+)[\s\\]+{quoted}", text)
    ]
    stems = [macro.removeprefix("TYPE_") for macro in macros]
    spellings = "|".join([quoted, *(rf"{macro}\b" for macro in macros)])
    forms = [
        rf"\.(?:generic_|(?:non_)?transitional_)?name\s*=\s*(?:{spellings})",
        *(rf"OBJECT_DEFINE_\w+\(\s*\w+,\s*\w+,\s*{stem}\s*," for stem in stems),
    ]
    return {
        str(path.relative_to(tree))
        for path, text in _mentions(tree, [f'"{name}"', *stems])
        if path.suffix == ".c"
        and re.search(r"type_init|DEFINE_TYPES|OBJECT_DEFINE_", text)
        and re.search("|".join(forms), text)
    }


@cache
def _configs_for(tree: Path, name: str) -> frozenset[str]:
    files = _defining_files(tree, name)
    if not files:
        raise BuildError(
            f"no file under hw/ defines a device '{name}'; give the name that"
            " -device takes, and your own tree with --qemu-src"
        )
    found = [recipe for recipe in _known_recipes(tree)
             if files & set(recipe.files)]
    if not found:
        raise BuildError(
            f"{min(files)} defines '{name}', but no meson.build has it in the"
            " form system_ss.add(when: 'CONFIG_NAME', if_true: files(...))"
        )
    return min((recipe.conditions for recipe in found),
               key=lambda conditions: (len(conditions), sorted(conditions)))


@cache
def _known_recipes(tree: Path) -> set[recipes.Recipe]:
    return recipes.all_recipes(tree)


def find(tree: Path, names: Sequence[str], enabled: set[str],
         more: Sequence[str] = ()) -> Additions:
    """`enabled` has the CONFIG_ names that the base build has, and `more` those
    to add beside the devices'."""
    if not names and not more:
        return Additions()
    known = _known_recipes(tree)
    own = [*(_configs_for(tree, name) for name in names),
           *(frozenset([config]) for config in more)]
    configs = enabled | recipes.with_selected(tree, set().union(*own))
    before = recipes.chosen_files(known, enabled)
    after = recipes.chosen_files(known, configs)
    named = {f for r in known if r.conditions in own for f in r.files}
    return Additions(frozenset(named | (after - before)),
                     frozenset(before - after), frozenset(configs - enabled))

"""What QEMU's meson.build and Kconfig files under hw/ say a device is made of.

Only the plain form is understood: SET.add(when: CONFIGS, if_true: files(...)).
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_FILES = r"\[?\s*files\(([^()]*)\)[\w\s,]*?\]?"
_RECIPE = re.compile(
    r"^[ \t]*(\w+)\.add\(\s*when:\s*('\w+'|\[[^]]*\])\s*,"
    rf"\s*if_true:\s*{_FILES}(?:\s*,\s*if_false:\s*{_FILES})?[\s,]*\)",
    re.M,
)


@dataclass(frozen=True)
class Recipe:
    """Its files are relative to the source tree."""

    source_set: str
    conditions: frozenset[str]
    files: tuple[str, ...]
    stubs: tuple[str, ...]
    """Built in place of the files, unless all conditions hold."""


def _without_comments(text: str) -> str:
    return re.sub(r"#.*", "", text)


def read_recipes(tree: Path, name: str) -> tuple[set[Recipe], list[str]]:
    """The recipes of one meson.build, and the words of all else in it."""
    text = _without_comments((tree / name).read_text(errors="replace"))

    def paths(listing: str) -> tuple[str, ...]:
        return tuple(str(Path(name).parent / file)
                     for file in re.findall(r"'([^']+)'", listing))

    recipes = {
        Recipe(source_set, frozenset(re.findall(r"\w+", conditions)),
               paths(files), paths(stubs))
        for source_set, conditions, files, stubs in _RECIPE.findall(text)
    }
    return recipes, _RECIPE.sub("", text).split()


def all_recipes(tree: Path) -> set[Recipe]:
    return {
        recipe
        for path in (tree / "hw").rglob("meson.build")
        for recipe in read_recipes(tree, str(path.relative_to(tree)))[0]
    }


def chosen_files(recipes: Iterable[Recipe], configs: set[str]) -> set[str]:
    return {
        file
        for recipe in recipes
        for file in (recipe.files if recipe.conditions <= configs
                     else recipe.stubs)
    }


def read_kconfig(path: Path) -> dict[str, list[str]]:
    """The lines of each entry, by CONFIG_NAME. Other lines go under ""."""
    entries: dict[str, list[str]] = {"": []}
    name = ""
    text = _without_comments(path.read_text(errors="replace"))
    for words in filter(None, map(str.split, text.splitlines())):
        if words[0] == "config" and len(words) == 2:
            name = f"CONFIG_{words[1]}"
        elif words[0] == "source":
            name = ""
        entries.setdefault(name, []).append(" ".join(words))
    return entries


def with_selected(tree: Path, configs: set[str]) -> set[str]:
    """These, and all that they select without a condition."""
    lines: dict[str, list[str]] = {}
    for path in (tree / "hw").rglob("Kconfig"):
        for name, entry in read_kconfig(path).items():
            lines.setdefault(name, []).extend(entry)
    found = set(configs)
    pending = list(configs)
    while pending:
        for line in lines.get(pending.pop(), []):
            match = re.fullmatch(r"select (\w+)", line)
            if match and (name := f"CONFIG_{match[1]}") not in found:
                found.add(name)
                pending.append(name)
    return found

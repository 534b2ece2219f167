"""A QEMU source tree that is ours to configure."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import debian, patches
from .support import (
    PATCHES,
    BuildError,
    cache_dir,
    digest,
    run,
    say,
    write_if_changed,
)

OLDEST = (10, 0)
PYTHON_NEEDS = "pythondeps.toml"


@dataclass(frozen=True)
class Source:
    """QEMU's C files as released; only its build files are changed."""

    tree: Path
    version: str

    @property
    def is_default_series(self) -> bool:
        """QEMU numbers the work on its next release from 50."""
        return (self.version.startswith(debian.SERIES)
                and debian.numbers_of(self.version)[2] < 50)

    def meson_environment(self) -> dict[str, str]:
        """What its configure needs to find a Meson that is new enough."""
        needs = (self.tree / PYTHON_NEEDS).read_text()
        least = re.search(r'^meson = .*?">=([\d.]+)"', needs, re.M)
        installed = debian.numbers_of(run(["meson", "--version"]))
        if (not least or installed >= debian.numbers_of(least[1])
                or any(self.tree.glob("python/wheels/meson-*.whl"))):
            return {}
        meson = debian.unpacked("meson", debian.STABLE)
        return {"PYTHONPATH": str(meson / "usr/lib/python3/dist-packages")}


def _version(tree: Path, origin: Path) -> str:
    try:
        version = (tree / "VERSION").read_text(errors="replace").strip()
    except OSError as error:
        raise BuildError(f"{origin}: no VERSION file; not QEMU") from error
    if not re.fullmatch(r"\d+\.\d+[\w.+~-]*", version):
        raise BuildError(f"{origin}: its VERSION file holds no version")
    if debian.numbers_of(version) < OLDEST:
        raise BuildError(f"{origin}: QEMU {version}; 10.0 or later is needed")
    return version


def _mirror_tree(origin: Path, tree: Path) -> None:
    """Links to each of the user's files, so their tree is never written."""
    entries = [
        entry
        for entry in origin.iterdir()
        if entry.name not in (".git", "build")
        and not (entry / "build.ninja").exists()
    ]
    run(["cp", "--recursive", "--symbolic-link", "--no-clobber",
         *entries, tree])
    run(["find", tree, "-xtype", "l", "-delete"])


def _adapt(original: Path, tree: Path, fixes: list[Path]) -> None:
    for name, text in patches.apply(original, [], fixes).texts.items():
        write_if_changed(tree / name, text)
    # Its other Python packages are for its tests and manuals.
    write_if_changed(tree / PYTHON_NEEDS, re.sub(
        r'^(?!meson\b)[\w."-]+ = \{.*\n', "",
        (original / PYTHON_NEEDS).read_text(), flags=re.M))


def prepare(origin: Path) -> Source:
    """`origin` is a tarball or a source tree."""
    if not origin.exists():
        raise BuildError(f"{origin}: no such file or folder")
    fixes = sorted((PATCHES / "build").glob("*.patch"))
    identity: str | Path = str(origin) if origin.is_dir() else origin
    tree = cache_dir() / f"source-{digest([identity, *fixes])}"
    if origin.is_dir():
        _version(origin, origin)
        tree.mkdir(parents=True, exist_ok=True)
        _mirror_tree(origin, tree)
    elif not tree.exists():
        say(f"Unpacking {origin.name}")
        partial = tree.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        run(["tar", "-xf", origin, "--strip-components=1", "--no-same-owner",
             "-C", partial])
        _version(partial, origin)
        partial.rename(tree)
    _adapt(origin if origin.is_dir() else tree, tree, fixes)
    return Source(tree, _version(tree, origin))

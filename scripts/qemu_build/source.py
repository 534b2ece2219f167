"""A QEMU source tree that is ours to configure."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from .support import PATCHES, BuildError, cache_dir, digest, run, say

SERIES = "10.0."


@dataclass(frozen=True)
class Source:
    """QEMU's C files as released; only `qemu-patches/build` is applied."""

    tree: Path
    version: str


def _version(tree: Path, origin: Path) -> str:
    try:
        version = (tree / "VERSION").read_text().strip()
    except OSError as error:
        raise BuildError(f"{origin}: no VERSION file; not QEMU") from error
    if not version.startswith(SERIES):
        raise BuildError(f"{origin}: QEMU {version}; {SERIES}x is needed")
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


def _apply(patch: Path, tree: Path) -> None:
    """Unless it is there already, as in a copy of a tree of ours."""
    command: list[str | Path] = ["patch", "-p1", "--force", "--follow-symlinks",
                                 "-i", patch]
    try:
        run([*command, "--reverse", "--dry-run"], cwd=tree)
    except BuildError:
        run(command, cwd=tree)


def prepare(origin: Path) -> Source:
    """`origin` is a tarball or a source tree."""
    if not origin.exists():
        raise BuildError(f"{origin}: no such file or folder")
    patches = sorted((PATCHES / "build").glob("*.patch"))
    identity: str | Path = str(origin) if origin.is_dir() else origin
    tree = cache_dir() / f"source-{digest([identity, *patches])}"
    if not tree.exists():
        say(f"Unpacking {origin.name}")
        partial = tree.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        if origin.is_dir():
            _version(origin, origin)
            _mirror_tree(origin, partial)
        else:
            run(["tar", "-xf", origin, "--strip-components=1",
                 "--no-same-owner", "-C", partial])
            _version(partial, origin)
        for patch in patches:
            _apply(patch, partial)
        partial.rename(tree)
    elif origin.is_dir():
        _mirror_tree(origin, tree)
    return Source(tree, _version(tree, origin))

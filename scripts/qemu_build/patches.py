"""Applies patches to copies of files, and leaves their tree alone."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .support import BuildError, run


@dataclass(frozen=True)
class Patched:
    texts: dict[str, str]
    """By each file's path in the tree."""
    left_out: list[Path]


def _files_of(patch: Path) -> list[str]:
    return re.findall(r"^\+\+\+ b/(\S+)", patch.read_text(), re.M)


def apply(tree: Path, needed: Sequence[Path],
          optional: Sequence[Path]) -> Patched:
    """An optional patch is applied whole or not at all.

    It must fit exactly, since it can be done without. Lines may have changed
    around a needed one.
    """
    changed: set[str] = set()
    left_out = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for patch in (*needed, *optional):
            for name in set(_files_of(patch)) - changed:
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                if (tree / name).exists():
                    shutil.copyfile(tree / name, scratch / name)
            command: list[str | Path] = [
                "patch", "-p1", "--force", "-i", patch,
                f"--fuzz={2 if patch in needed else 0}"]
            try:
                run([*command, "--dry-run"], cwd=scratch)
            except BuildError as error:
                if patch in needed:
                    raise BuildError(f"{patch.name} does not fit this QEMU:"
                                     f" {error}") from error
                left_out.append(patch)
                continue
            run(command, cwd=scratch)
            changed.update(_files_of(patch))
        return Patched({name: (scratch / name).read_text() for name in changed},
                       left_out)

"""Runs clang-tidy on the sources named on standard input, one a line.

Sources pass in batches, but fail only alone, so a complaint is always about the
real file. A pass is remembered outside the checkout, under a hash of all that
decides it. The checkout's own path is left out, so a fresh clone finds the same
passes.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from qemu_build.support import PROJECT, cache_dir, llvm, run, say

from . import batches
from .units import Unit, known_units, text_of

TIDY = llvm("clang-tidy")
CONFIG = PROJECT / ".clang-tidy"


def _run_tidy(unit: Unit) -> str:
    """Empty if the unit passes."""
    done = subprocess.run(
        [TIDY, "--quiet", f"--config-file={CONFIG}",
         f"--header-filter={unit.header_filter}", str(unit.source),
         "--", *unit.flags, "-fno-color-diagnostics"],
        cwd=unit.directory,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode == 0:
        return ""
    return f"{done.stdout or done.stderr}{unit.source}: failed\n"


class Linter:
    def __init__(self) -> None:
        self._passes = cache_dir() / "tidy"
        self._passes.mkdir(parents=True, exist_ok=True)
        # The packages' versions stand for their headers.
        self._setup = (
            run(["dpkg-query", "--show", TIDY, "*-dev"]),
            text_of(CONFIG),
            *map(text_of, sorted(Path(__file__).parent.glob("*.py"))),
        )

    def record_of(self, unit: Unit) -> Path:
        state = hashlib.sha256()
        for part in (*self._setup, repr((unit.source, unit.flags)),
                     *map(text_of, sorted(unit.files))):
            state.update(part.replace(str(PROJECT), "").encode() + b"\0")
        return self._passes / state.hexdigest()

    def complaints(self, batch: Sequence[Unit]) -> str:
        """Empty if all pass."""
        if len(batch) == 1:
            if output := _run_tidy(batch[0]):
                return output
        elif batch:
            with tempfile.NamedTemporaryFile(suffix=".cc") as file:
                joined = batches.join(batch, Path(file.name).resolve())
                output = _run_tidy(joined)
            if output:
                alone = batches.suspects(batch, joined, output)
                rest = [unit for unit in batch if unit not in alone]
                parts = (rest, *([unit] for unit in alone))
                return "".join(map(self.complaints, parts))
        for unit in batch:
            self.record_of(unit).touch()
        return ""


def main() -> int:
    units = {unit.source: unit for unit in known_units()}
    sources = [Path(line).resolve() for line in sys.stdin.read().splitlines()]
    clean = True
    for source in sources:
        if source not in units:
            print(f"{source}: no build compiles this file")
            clean = False
    linter = Linter()
    due = [units[source] for source in sources
           if source in units and not linter.record_of(units[source]).exists()]
    plan = batches.plan(due)
    if due:
        say(f"Checking {len(due)} files, as {len(plan)}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for complaints in pool.map(linter.complaints, plan):
            print(complaints, end="", flush=True)
            clean = clean and not complaints
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())

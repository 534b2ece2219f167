"""Runs Ninja, and says now and then how far it has come."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from .support import BuildError, say

# In seconds. A build that has little to do says nothing.
FIRST_WORD = 3
BETWEEN_WORDS = 20


def ninja(what: str, arguments: Sequence[str | Path], cwd: Path,
          env: Mapping[str, str] | None = None) -> None:
    jobs = len(os.sched_getaffinity(0))
    output = []
    due = time.monotonic() + FIRST_WORD
    with subprocess.Popen(
        ["ninja", f"-j{jobs}", *arguments],
        cwd=cwd,
        env={**os.environ, **(env or {}), "NINJA_STATUS": "[%f of %t] "},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            if not (status := re.match(r"\[(\d+ of \d+)\] ", line)):
                output.append(line.rstrip("\n")[:300])
            elif time.monotonic() >= due:
                due = time.monotonic() + BETWEEN_WORDS
                say(f"Compiling {what}: {status[1]} files")
    if process.returncode != 0:
        raise BuildError("\n".join([f"{what} does not compile:",
                                    *output[-60:]]))


if __name__ == "__main__":
    try:
        ninja("Ringside", sys.argv[1:], Path("build"))
    except BuildError as error:
        print(f"build: {error}", file=sys.stderr)
        sys.exit(3)
    except KeyboardInterrupt:
        sys.exit(130)

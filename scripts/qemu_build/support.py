"""Paths, hashing and running commands, for the other modules."""

import hashlib
import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
PATCHES = PROJECT / "qemu-patches"
LLVM = subprocess.check_output([PROJECT / "scripts/llvm-version"],
                               text=True).strip()


def llvm(tool: str) -> str:
    return f"{tool}-{LLVM}"


COMPILER = llvm("clang")
USE_LLD = f"-fuse-ld={llvm('lld')}"


class BuildError(Exception):
    """A failure with a message for the user."""


def cache_dir() -> Path:
    """Where downloads and builds are kept, outside the checkout."""
    if chosen := os.environ.get("RINGSIDE_CACHE"):
        return Path(chosen).resolve()
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base) / "ringside"


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def digest(parts: Iterable[str | Path]) -> str:
    """A short hash of strings, and of the contents of files."""
    state = hashlib.sha256()
    for part in parts:
        data = part.read_bytes() if isinstance(part, Path) else part.encode()
        state.update(hashlib.sha256(data).digest())
    return state.hexdigest()[:12]


def run(
    command: Sequence[str | Path],
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> str:
    """Returns what the command printed, which is shown only if it fails."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except FileNotFoundError as error:
        raise BuildError(f"{words[0]} is not installed") from error
    if done.returncode != 0:
        tail = "\n".join((done.stdout + done.stderr).splitlines()[-60:])
        raise BuildError(f"{shlex.join(words)[:300]} failed:\n{tail}")
    return done.stdout


def write_if_changed(path: Path, text: str) -> None:
    """Leaves an unchanged file's time alone, so that ninja rebuilds nothing."""
    if not path.is_symlink() and path.exists() and path.read_text() == text:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    partial.write_text(text)
    partial.replace(path)


def point_link(link: Path, target: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    partial = link.with_name(link.name + ".partial")
    partial.unlink(missing_ok=True)
    partial.symlink_to(target)
    partial.replace(link)

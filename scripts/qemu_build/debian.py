"""Downloads from Debian suites that the machine's apt does not list.

The source list and the indexes are private, so the machine's own apt
configuration stays as it is. Indexes are checked against Debian's keyring.
"""

import shutil
from pathlib import Path

from .support import BuildError, cache_dir, run, say

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
TARBALLS = "qemu_10.0.*.orig.tar.xz"
SOURCE_SUITES = ("trixie", "bookworm-backports")
# QEMU 10.0 needs newer versions of these than Debian 12 has.
BUILD_TOOLS = ("meson", "python3-pycotap")


def _mirror() -> str:
    # Labels come from downloaded lists, which container images often delete.
    for option, fields, wanted in (
        ("--release-info", "$(LABEL)", "Debian"),
        ("--no-release-info", "$(RELEASE)/$(COMPONENT)", "bookworm/main"),
    ):
        listing = run(["apt-get", "indextargets", option,
                       "--format", f"{fields} $(REPO_URI)"])
        for line in listing.splitlines():
            found, _, uri = line.partition(" ")
            if found == wanted:
                return uri
    raise BuildError("apt knows no Debian mirror; run 'apt-get update' first")


def _private_apt(kind: str, suite: str) -> list[str]:
    """Updates a private index, and returns the options that select it."""
    root = cache_dir() / "apt" / f"{kind}-{suite}"
    for folder in ("lists/partial", "cache/archives/partial", "parts"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    sources = root / "sources.list"
    sources.write_text(
        f"{kind} [signed-by={KEYRING}] {_mirror()} {suite} main\n"
    )
    options = [
        f"-oDir::Etc::SourceList={sources}",
        f"-oDir::Etc::SourceParts={root / 'parts'}",
        f"-oDir::State::Lists={root / 'lists'}",
        f"-oDir::Cache={root / 'cache'}",
        "-oAPT::Update::Error-Mode=any",
    ]
    run(["apt-get", *options, "update"])
    return options


def _fresh_folder(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path


def downloaded_tarball() -> Path | None:
    have = list((cache_dir() / "downloads").glob(TARBALLS))
    return max(have, key=lambda path: path.stat().st_mtime) if have else None


def qemu_tarball() -> Path:
    """The 10.0.x tarball already downloaded, or the one on offer now."""
    if have := downloaded_tarball():
        return have
    downloads = cache_dir() / "downloads"
    problems = []
    for suite in SOURCE_SUITES:
        say(f"Downloading QEMU's source from Debian's {suite}")
        partial = _fresh_folder(downloads / "partial")
        try:
            options = _private_apt("deb-src", suite)
            run(
                ["apt-get", *options, "source", "--download-only",
                 "--only-source", "qemu"],
                cwd=partial,
            )
        except BuildError as error:
            problems.append(str(error))
            continue
        for tarball in partial.glob(TARBALLS):
            return tarball.replace(downloads / tarball.name)
        problems.append(f"{suite} has no QEMU 10.0.x")
    raise BuildError(
        "could not download QEMU 10.0.x; give your own with --qemu-src\n"
        + "\n".join(problems)
    )


def build_tools() -> dict[str, str]:
    """Unpacks BUILD_TOOLS, and returns the environment that finds them."""
    tools = cache_dir() / "tools"
    if not tools.exists():
        say("Downloading Meson from bookworm-backports, for QEMU's build")
        partial = _fresh_folder(cache_dir() / "tools.partial")
        options = _private_apt("deb", "bookworm-backports")
        wanted = [f"{name}/bookworm-backports" for name in BUILD_TOOLS]
        run(["apt-get", *options, "download", *wanted], cwd=partial)
        for package in partial.glob("*.deb"):
            run(["dpkg-deb", "--extract", package, partial])
        partial.rename(tools)
    return {"PYTHONPATH": str(tools / "usr/lib/python3/dist-packages")}

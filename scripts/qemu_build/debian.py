"""Downloads from Debian suites that the machine's apt does not list.

The source list and the indexes are private, so the machine's own apt
configuration stays as it is. Indexes are checked against Debian's keyring.
"""

import os
import re
import shutil
from pathlib import Path

from .support import BuildError, cache_dir, run, say

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
MIRROR_VARIABLE = "RINGSIDE_DEBIAN_MIRROR"
# The default QEMU is the series that this suite keeps for its whole life.
STABLE = "trixie"
SERIES = "10.0."
MOVING_SUITES = (f"{STABLE}-backports", "forky", "sid")
CODENAMES = ("bookworm", STABLE, "forky", "sid")


def mirror() -> str:
    if chosen := os.environ.get(MIRROR_VARIABLE):
        return chosen
    # Labels come from downloaded lists, which container images often delete.
    for option, fields, wanted in (
        ("--release-info", "$(LABEL)", ["Debian"]),
        ("--no-release-info", "$(RELEASE)/$(COMPONENT)",
         [f"{name}/main" for name in CODENAMES]),
    ):
        listing = run(["apt-get", "indextargets", option,
                       "--format", f"{fields} $(REPO_URI)"])
        for line in listing.splitlines():
            found, _, uri = line.partition(" ")
            if found in wanted:
                return uri
    raise BuildError(
        f"apt knows no Debian mirror; name one in {MIRROR_VARIABLE}, or give"
        f" QEMU's own {SERIES}x tarball with --qemu-src")


def _private_apt(kind: str, suite: str) -> list[str]:
    """Updates a private index, and returns the options that select it."""
    root = cache_dir() / "apt" / f"{kind}-{suite}"
    for folder in ("lists/partial", "cache/archives/partial", "parts"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    sources = root / "sources.list"
    sources.write_text(
        f"{kind} [signed-by={KEYRING}] {mirror()} {suite} main\n"
    )
    options = [
        f"-oDir::Etc::SourceList={sources}",
        f"-oDir::Etc::SourceParts={root / 'parts'}",
        f"-oDir::State::Lists={root / 'lists'}",
        f"-oDir::Cache={root / 'cache'}",
        "-oAcquire::Languages=none",
        "-oAPT::Update::Error-Mode=any",
    ]
    run(["apt-get", *options, "update"])
    return options


def _fresh_folder(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path


def numbers_of(version: str) -> tuple[int, ...]:
    """Of QEMU's version, or of a package's. A candidate comes before its
    release."""
    found = re.match(r"(?:\d+:)?(\d+)\.(\d+)(?:\.(\d+))?(~)?", version)
    if not found:
        return ()
    return (*(int(part or 0) for part in found.groups()[:3]), not found[4])


def _download_qemu(suites: tuple[str, ...], series: str) -> Path:
    """The highest version that any of the suites has of that series."""
    offers = []
    problems = []
    for suite in suites:
        try:
            options = _private_apt("deb-src", suite)
            listing = run(["apt-cache", *options, "showsrc", "--only-source",
                           "qemu"])
        except BuildError as error:
            problems.append(str(error))
            continue
        offers += [
            (numbers_of(version), version, suite, options)
            for version in re.findall(r"^Version: (\S+)", listing, re.M)
            if version.rpartition(":")[2].startswith(series)]
    if not offers:
        raise BuildError("\n".join([
            f"Debian's {' and '.join(suites)} gave no QEMU {series}x; give"
            " your own with --qemu-src", *dict.fromkeys(problems)]))
    _, version, suite, options = max(offers)
    upstream = version.rpartition(":")[2].rpartition("-")[0]
    tarball = cache_dir() / "downloads" / f"qemu_{upstream}.orig.tar.xz"
    if not tarball.exists():
        say(f"Downloading QEMU {upstream} from Debian's {suite}")
        partial = _fresh_folder(tarball.with_name("partial"))
        run(["apt-get", *options, "source", "--download-only", "--only-source",
             f"qemu={version}"], cwd=partial)
        (partial / tarball.name).replace(tarball)
    return tarball


def downloaded_tarball() -> Path | None:
    have = list((cache_dir() / "downloads").glob(f"qemu_{SERIES}*.tar.xz"))
    return max(have, key=lambda path: path.stat().st_mtime) if have else None


def default_tarball() -> Path:
    """The one already downloaded, or the one on offer now."""
    return downloaded_tarball() or _download_qemu((STABLE,), SERIES)


def newest_tarball() -> Path:
    return _download_qemu(MOVING_SUITES, "")


def first_dependency(package: str, suite: str) -> str:
    listing = run(["apt-cache", *_private_apt("deb", suite), "depends",
                   f"{package}/{suite}"])
    found = re.search(r"Depends: (\S+)", listing)
    if not found:
        raise BuildError(f"Debian's {suite} has no {package}")
    return found[1]


def unpacked(package: str, suite: str) -> Path:
    """The files of a package that is not installed."""
    folder = cache_dir() / "packages" / f"{package}-{suite}"
    if not folder.exists():
        say(f"Downloading {package} from Debian's {suite}")
        partial = _fresh_folder(folder.with_name(folder.name + ".partial"))
        run(["apt-get", *_private_apt("deb", suite), "download",
             f"{package}/{suite}"], cwd=partial)
        for file in partial.glob("*.deb"):
            run(["dpkg-deb", "--extract", file, partial])
            file.unlink()
        partial.rename(folder)
    return folder


if __name__ == "__main__":
    try:
        print(mirror())
    except BuildError as error:
        raise SystemExit(str(error)) from error

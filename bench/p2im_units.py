"""The P2IM unit tests: blocks that an input must reach, in order."""

import csv
import subprocess
from dataclasses import dataclass
from pathlib import Path

import common
from common import BUILD, Result

SECONDS = 60
PROBE = BUILD / "bench" / "p2im_probe"


@dataclass(frozen=True)
class Check:
    name: str
    alternatives: list[str]
    """Each is addresses with spaces between them."""


def _symbols(elf: Path) -> dict[str, int]:
    listing = common.output_of(["arm-none-eabi-nm", "--defined-only", elf])
    return {name: int(address, 16) & ~1
            for address, _, name in map(str.split, listing.splitlines())}


def _read_checks(units: Path) -> dict[Path, list[Check]]:
    """By the image's folder. A row with no file belongs to the one above."""
    checks: dict[Path, list[Check]] = {}
    with (units / "groundtruth.csv").open(newline="") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            if row["File"]:
                home = units / Path(row["File"]).with_suffix("")
                symbols = _symbols(home / f"{home.name}.elf")
            alternatives = [
                " ".join(word if word.startswith("0x") else hex(symbols[word])
                         for word in map(str.strip, sequence.split("->")))
                for sequence in row["Requirements"].split("||")
            ]
            checks.setdefault(home, []).append(
                Check(f"{home.name}: {row['Testcase']}", alternatives))
    return checks


def _unmet(checks: list[Check], campaign: Path) -> list[str]:
    sequences = [each for check in checks for each in check.alternatives]
    probe = subprocess.run([PROBE, campaign, *sequences], capture_output=True,
                           text=True)
    seen = {sequence for sequence, answer
            in zip(sequences, probe.stdout.split()) if answer == "true"}
    return [check.name for check in checks
            if seen.isdisjoint(check.alternatives)]


def run_all(units: Path, folder: Path, seconds: int) -> Result:
    """A campaign ends as soon as it is seen to meet its checks."""
    common.output_of(["ninja", "-C", BUILD, "bench/p2im_probe"])
    result: Result = {"checks": 0, "unmet": [], "slowest": 0}
    for home, checks in _read_checks(units).items():
        own = folder / home.name
        own.mkdir()
        campaign = common.run_campaign(
            own, min(seconds, SECONDS), [home / "config.yml", "--seed", "1"],
            # The seeds may meet them, but a campaign must have begun to fuzz.
            is_done=lambda tick: tick >= 4 and tick & (tick - 1) == 0
            and not _unmet(checks, own / "campaign"))
        result["checks"] += len(checks)
        result["unmet"] += _unmet(checks, own / "campaign")
        result["slowest"] = max(result["slowest"], campaign["seconds"])
    return result


def print_summary(result: Result) -> None:
    print(f"Unit tests: {result['checks'] - len(result['unmet'])} of "
          f"{result['checks']} checks pass; the longest campaign took "
          f"{result['slowest']:.0f} s")
    for name in result["unmet"]:
        print(f"  not met: {name}")

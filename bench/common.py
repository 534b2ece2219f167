"""What the benchmarks share: options, resumable runs, the ceiling, tables."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
BUILD = PROJECT / "build"
RINGSIDE = BUILD / "ringside"
LLVM = subprocess.check_output([PROJECT / "scripts/llvm-version"],
                               text=True).strip()
# scripts/test leaves it there.
MICROPYTHON = (BUILD / "images/firmware-microbit-micropython/usr/share"
               / "firmware-microbit-micropython/firmware.hex")

# The ceiling's rate is steady, so a longer run would tell no more.
CEILING_SECONDS = 30

Result = dict[str, Any]
Step = Callable[[Path, int], Result]
"""Measures for so many seconds, in an empty folder of its own."""
Words = Sequence[str | Path]


class BenchError(Exception):
    """A measurement could not be made."""


def say(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


def output_of(words: Words, accept: Sequence[int] = (0,)) -> str:
    done = subprocess.run(words, stdout=subprocess.PIPE, text=True)
    if done.returncode not in accept:
        raise BenchError(f"{words[0]} exited with {done.returncode}")
    return done.stdout


def ensure_flavour(file: str) -> None:
    """Builds the QEMU that has this name in build/qemu, if it is missing."""
    if not (BUILD / "qemu" / file).exists():
        output_of([PROJECT / "scripts/build", "--flavour",
                   file.removesuffix(".so")])


def no_seeds(folder: Path) -> list[str | Path]:
    (folder / "no-seeds").mkdir()
    return ["-i", folder / "no-seeds"]


def read_fuzzer_stats(job: Path) -> dict[str, str]:
    """afl-fuzz's own account of one job."""
    lines = (job / "fuzzer_stats").read_text().splitlines()
    pairs = (line.partition(":") for line in lines)
    return {key.strip(): value.strip() for key, _, value in pairs}


def afl_rate(job: Path, seconds: float) -> float:
    """afl-fuzz rounds its own time down, which would flatter the rate."""
    return int(read_fuzzer_stats(job)["execs_done"]) / seconds


def family(pid: int) -> Iterator[int]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from family(int(child))


def _resident_mib(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def run_campaign(
    folder: Path,
    seconds: int,
    arguments: Words,
    environment: Mapping[str, str] | None = None,
    enough_findings: int | None = None,
    is_done: Callable[[int], bool] = lambda _tick: False,
    ringside: Path = RINGSIDE,
) -> Result:
    """`ringside fuzz --json` into folder/campaign, with two more keys.

    `rate` is its executions a second. `memory` has the resident
    MiB of all the campaign's processes together, once a second. `is_done` is
    asked as often, with the count of those seconds.
    """
    campaign = folder / "campaign"
    printed = folder / "fuzz.json"
    memory: list[float] = []
    with printed.open("w") as out, subprocess.Popen(
        [ringside, "fuzz", *arguments, "-o", campaign, "--json",
         "--time", f"{seconds}s", "--no-sanitizer-pass"],
        stdout=out,
        env={**os.environ, **(environment or {})},
    ) as process:
        while process.poll() is None:
            time.sleep(1)
            found = len(list(campaign.glob("findings/[0-9]*")))
            enough = enough_findings and found >= enough_findings
            if enough or is_done(len(memory) + 1):
                process.terminate()
                process.wait()
            try:
                memory.append(sum(map(_resident_mib, family(process.pid))))
            except OSError:
                continue  # One of them ended just then.
    if process.returncode not in (0, 1):
        raise BenchError(f"ringside fuzz exited with {process.returncode}")
    result: Result = json.loads(printed.read_text())
    result["rate"] = result["executions"] / result["seconds"]
    # What comes after the time is up is triage, with afl-fuzz gone.
    result["memory"] = memory[:seconds]
    return result


def run_log(folder: Path, count: int, how: str, command: Words) -> str:
    """Runs the log folder/inputs through a command, as replay.cc says."""
    (folder / "work").mkdir(exist_ok=True)
    return output_of(
        ["env", "-C", folder / "work", "RINGSIDE_FORMAT=any",
         BUILD / "bench/process_tools/replay", folder / "inputs", str(count),
         how, *command])


def replay(folder: Path, count: int, how: str, command: Words) -> float:
    """As run_log. Gives inputs a second."""
    done = json.loads(run_log(folder, count, how, command))
    return float(done["inputs"] / done["seconds"])


def run_ceiling(folder: Path, seconds: int) -> Result:
    """afl-fuzz against a proxy that answers at once."""
    output_of(["ninja", "-C", BUILD, "bench/ceiling"])
    seeds = folder / "seeds"
    seeds.mkdir()
    (seeds / "seed").write_bytes(bytes(64))
    settings = ("AFL_NO_AFFINITY", "AFL_NO_UI", "AFL_SKIP_CPUFREQ",
                "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES")
    began = time.monotonic()
    with (folder / "afl.log").open("w") as log:
        done = subprocess.run(
            ["afl-fuzz", "-i", seeds, "-o", folder / "afl",
             "-V", str(min(seconds, CEILING_SECONDS)),
             "--", BUILD / "bench" / "ceiling"],
            stdout=log,
            stderr=log,
            env={**os.environ, **dict.fromkeys(settings, "1")},
        )
    if done.returncode != 0:
        raise BenchError(f"afl-fuzz failed; see {log.name}")
    elapsed = time.monotonic() - began
    return {"rate": afl_rate(folder / "afl" / "default", elapsed)}


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """As Markdown, with the first row as its heading."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
        cells = (cell.ljust(width) for cell, width in zip(row, widths))
        print(f"| {' | '.join(cells)} |")
    print()


def make_parser(
    name: str, description: str | None, steps: Sequence[str]
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "-o", "--output", type=Path, default=BUILD / f"bench-{name}",
        help="keeps each finished run, so that it is not made again")
    parser.add_argument("--seconds", type=int, default=300,
                        help="the length of each run (default: 300)")
    cores = sorted(os.sched_getaffinity(0))
    parser.add_argument("--core", type=int, default=cores[-1], choices=cores,
                        help="the one core to run on (default: the last)")
    parser.add_argument("--only", action="append", choices=steps,
                        metavar="STEP", help=f"one of {', '.join(steps)}")
    return parser


def run_steps(
    options: argparse.Namespace, steps: Mapping[str, Step]
) -> dict[str, Result]:
    """Runs the chosen steps that have no result yet; returns all results."""
    os.sched_setaffinity(0, {options.core})
    results = {}
    for name, step in steps.items():
        folder = options.output.resolve() / f"{name}-{options.seconds}s"
        record = folder / "result.json"
        if not record.exists() and name in (options.only or steps):
            say(f"running {name} on core {options.core}")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            partial = folder / "result.partial"
            partial.write_text(json.dumps(step(folder, options.seconds)))
            partial.rename(record)
        if record.exists():
            results[name] = json.loads(record.read_text())
    return results


def run_group(options: argparse.Namespace, group: str, seconds: int,
              steps: Mapping[str, Step]) -> dict[str, Result]:
    """As run_steps, for steps named GROUP-NAME that --only chooses as one."""
    named = {f"{group}-{name}": step for name, step in steps.items()}
    wanted = group in (options.only or [group])
    settings = {"seconds": seconds, "only": None if wanted else [group]}
    return run_steps(argparse.Namespace(**vars(options) | settings), named)


def run_main(main: Callable[[], None]) -> None:
    try:
        main()
    except (BenchError, OSError) as error:
        say(str(error))
        sys.exit(3)
    except KeyboardInterrupt:
        say("interrupted; the same command goes on from this run")
        sys.exit(130)

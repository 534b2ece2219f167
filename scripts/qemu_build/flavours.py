"""The libraries and programs that are linked from the base build."""

from dataclasses import dataclass
from pathlib import Path

from .support import PATCHES, BuildError

# Tail calls would take callers out of backtraces. And unlike gcc, clang takes
# a loop with no effects for one that ends, which would hide a hang.
EDGES = (
    "-fsanitize-coverage=trace-pc-guard,trace-cmp",
    "-fno-optimize-sibling-calls",
    "-fno-finite-loops",
)
# Or the tests of `a && b` become one branch, and passing one of them shows no
# progress. It adds no runtime.
SEPARATE_TESTS = ("-Xclang", "-fsanitize=fuzzer-no-link")
# Or a switch that only chooses a constant becomes a table, with no edges.
SEPARATE_CASES = ("-mllvm", "-switch-to-lookup=false")
# See compare.c. The sanitizers must see memcmp itself.
LOGGED_MEMCMP = ("-Dmemcmp=rs_memcmp",)
# The library runs on one thread, where a fence orders nothing, and contained,
# where clearing registers guards nothing. Its thread-local variables fit in the
# room that glibc keeps for one such library.
ONE_THREAD = (
    "-D__atomic_thread_fence=__atomic_signal_fence",
    "-fzero-call-used-regs=skip",
    "-ftls-model=initial-exec",
)
# Those that every request or interrupt passes through.
HOT_FILES = (
    "accel/tcg/cpu-exec.c", "accel/tcg/cputlb.c", "block/block-backend.c",
    "block/graph-lock.c", "block/io.c", "hw/virtio/virtio.c", "system/cpus.c",
    "system/dma-helpers.c", "system/memory.c", "system/physmem.c",
    "util/aio-posix.c", "util/aio-wait.c", "util/async.c", "util/coroutine-*.c",
    "util/defer-call.c", "util/qemu-coroutine*.c", "util/qemu-thread-posix.c",
    "util/qemu-timer.c", "util/rcu.c", "util/fdmon-poll.c", "util/iov.c",
    "util/lockcnt.c", "hw/core/ptimer.c", "hw/intc/armv7m_nvic.c",
    "hw/timer/armv7m_systick.c", "target/arm/ptw.c", "target/arm/tcg/hflags.c",
    "target/arm/tcg/m_helper.c",
)
# No CPU runs beside a device, and these take longest to optimise.
IDLE_FILES = ("target/*", "tcg/*.c", "fpu/*.c")
PROFILE = ("-fprofile-instr-generate", "-fcoverage-mapping")
SANITIZE = (
    "-fsanitize=address,undefined",
    # The harness ends the run; a fatal report would end the process.
    "-fsanitize-recover=address,undefined",
    # Fake stacks are the sanitizer's own state, which no restore reaches.
    "-fsanitize-address-use-after-return=never",
    # Host pointers into guest RAM are as aligned as the guest makes them.
    "-fno-sanitize=alignment",
    # QEMU calls through pointers of other types, and turns this off itself.
    "-fno-sanitize=function",
    "-fno-omit-frame-pointer",
    "-O1",
)

# With vm.mmap_rnd_bits=32, a position-independent program may be put where
# LLVM 16's AddressSanitizer has its heap.
SANITIZED_PROGRAM = ("-fsanitize=address,undefined", "-no-pie")

# What a guest's input can reach, besides the instrumented device files.
SANITIZED_FILES = (
    "audio/*.c", "block/block-backend.c", "block/io.c", "hw/block/*.c",
    "hw/display/*.c", "hw/dma/*.c", "hw/input/*.c", "hw/pci/*.c",
    "net/checksum.c", "net/eth.c", "net/net.c", "net/queue.c", "scsi/*.c",
    "system/dma-helpers.c", "system/memory.c", "system/physmem.c",
    "util/aio-posix.c", "util/async.c", "util/bit*.c", "util/fifo8.c",
    "util/iov.c", "util/qemu-timer.c",
)

# By the start of a flavour's name: QEMU's architecture, and what Ringside does
# with it. A role's sources are in the folder of its name in qemu-patches/src.
PLAIN = {"x86_64": ("x86_64", "device"), "arm": ("arm", "firmware"),
         "aarch64": ("aarch64", "device")}
# These share the first base build. Any other has one to itself, on first use.
FIRST_ARCHITECTURES = ("x86_64", "arm")


@dataclass(frozen=True)
class Flavour:
    """Named PLAIN[+TRAIT]..., as in x86_64+known-bugs+sanitized."""

    name: str
    architecture: str
    role: str
    stock: bool
    """QEMU's own program, with none of our hooks, in place of a library."""
    sanitized: bool
    profiled: bool
    configs: tuple[str, ...]
    """Kconfig names that it adds to those of the base build."""
    hooks: tuple[Path, ...]
    """Patches that it cannot do without."""
    bugs: tuple[Path, ...]
    """Patches that put a bug in. One that does not fit is left out."""
    shortcuts: tuple[Path, ...]
    """Patches that only save time, and are left out if they do not fit."""

    @property
    def our_folders(self) -> tuple[str, ...]:
        return ("runtime", self.role)

    @property
    def is_for_speed(self) -> bool:
        return not (self.stock or self.profiled)

    @property
    def file_name(self) -> str:
        return self.name if self.stock else f"{self.name}.so"


PATCH_FOLDERS = {
    "known-bugs": PATCHES / "known-bugs",
    "planted-bugs": PATCHES.parent / "tests" / "fixtures" / "planted-bugs",
}
TRAITS = ("wide", *PATCH_FOLDERS, "sanitized", "profiled", "stock")


def _rows(file: Path) -> list[list[str]]:
    return [line.split() for line in file.read_text().splitlines()
            if line and not line.startswith("#")]


def parse(name: str) -> Flavour:
    plain, *traits = name.split("+")
    if plain not in PLAIN or not set(traits) <= set(TRAITS):
        raise BuildError(
            f"unknown flavour '{name}': expected {' or '.join(PLAIN)},"
            f" then any of +{', +'.join(TRAITS)}"
        )
    architecture, role = PLAIN[plain]

    def patches_in(*folders: Path) -> tuple[Path, ...]:
        return tuple(p for f in folders for p in sorted(f.glob("*.patch")))

    def ours(folder: str) -> tuple[Path, ...]:
        return () if "stock" in traits else patches_in(PATCHES / folder / role)

    wide = PATCHES / "devices" / f"{plain}-wide.txt"
    if "wide" in traits and not wide.exists():
        raise BuildError(f"unknown flavour '{name}': {plain} has no wider form")
    added = _rows(wide) if "wide" in traits else []

    return Flavour(
        name=name,
        architecture=architecture,
        role=role,
        stock="stock" in traits,
        sanitized="sanitized" in traits,
        profiled="profiled" in traits,
        configs=tuple(row[0] for row in added),
        hooks=ours("hooks"),
        bugs=patches_in(*(PATCH_FOLDERS[t] for t in traits
                          if t in PATCH_FOLDERS)),
        shortcuts=ours("shortcuts"),
    )


def instrumented_files(flavour: Flavour) -> list[str]:
    return [glob for glob, *words in _rows(PATCHES / "instrumented.txt")
            if set(words) <= set(flavour.name.split("+"))]

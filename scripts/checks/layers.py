"""Checks that each folder includes only from the layers below its own.

Reads the names of C and C++ files from standard input.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import PurePath

from checks.units import text_of
from qemu_build.support import PROJECT

# From the bottom up. docs/architecture.md explains them.
LAYERS = """
    proxy
    support coverage
    sandbox snapshot
    target
    custom prefix report symbols
    native worker
    debug dump findings hosted
    qemu
    catalog
    campaign
    cluster
    cli
    kinds/firmware kinds/process kinds/qtest
    kinds/recording kinds/virtio
    kinds/pci kinds/vhost
    kinds/libvirt
    kinds
"""
HEIGHTS = {folder: height
           for height, line in enumerate(LAYERS.strip().splitlines())
           for folder in line.split()}

# These serve every kind alike, so not even a kind's input format is theirs.
GENERAL = ("worker", "findings", "campaign", "debug", "cli")
OF_A_KIND = re.compile(
    r"harness/(kinds|custom)/"
    r"|proxy/(firmware|pci|process|qtest|recording|vhost|virtio)/")


def folder_of(name: str) -> str | None:
    """None for a file that is neither the proxy's nor the harness's."""
    top, *rest = PurePath(name).parts
    if top == "harness" and rest[0] == "kinds" and len(rest) > 2:
        return "/".join(rest[:2])
    return rest[0] if top == "harness" else top if top == "proxy" else None


def complaints(name: str) -> Iterator[str]:
    own = folder_of(name)
    if own is None or own == "precompiled":
        return
    if own not in HEIGHTS:
        yield f"{name}: {own} is in no layer of scripts/checks/layers.py"
        return
    text = text_of(PROJECT / name)
    if "dynamic_cast" in text:
        yield f"{name}: ask for a capability in place of a dynamic_cast"
    for header in re.findall(r'^#include "(.*)"', text, re.M):
        used = folder_of(header)
        if own == "proxy" and header.startswith("libqemu"):
            yield f"{name}: the proxy may not use {header}"
        elif own in GENERAL and OF_A_KIND.match(header):
            yield f"{name}: {own} may not use {header}, which is one kind's"
        elif used in HEIGHTS and used != own and HEIGHTS[used] >= HEIGHTS[own]:
            yield f"{name}: {own} may not use {header}, which is not below it"


if __name__ == "__main__":
    sys.exit("\n".join(complaint for name in sys.stdin.read().splitlines()
                       for complaint in complaints(name)) or None)

#!/usr/bin/python3 -B
"""Stands in for a real device: runs the sample on stock qemu-system-arm.

The board runs in real time at a million instructions a second. This script is
its surroundings: it answers for the sensors and presses the button.
"""

import argparse
import contextlib
import math
import os
import random
import select
import socket
import struct
import subprocess
import time
import tty
from pathlib import Path


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    link = parser.add_mutually_exclusive_group(required=True)
    link.add_argument("--pty", type=Path, metavar="LINK",
                      help="makes LINK lead to the recorder's serial port")
    link.add_argument("--tcp", type=int, metavar="PORT",
                      help="connects the recorder to this port on loopback")
    parser.add_argument("--cycles", type=int, default=600,
                        help="of 100 ms, until it is turned off")
    parser.add_argument("--reset-after", type=int, metavar="CYCLES")
    parser.add_argument("--presses", type=float, default=3,
                        help="a second, on average")
    parser.add_argument("--serial-number", type=int, default=1)
    parser.add_argument("--trace", type=Path, metavar="FILE",
                        help="logs each instruction")
    return parser.parse_args()


def open_link(options: argparse.Namespace) -> tuple[int, list[str]]:
    """A file descriptor, and the arguments that make it QEMU's `link`."""
    if options.tcp:
        near = socket.create_connection(("127.0.0.1", options.tcp)).detach()
        return near, ["-chardev", f"socket,id=link,fd={near}"]
    # The far end stays open, so that bytes wait there for the collector.
    near, far = os.openpty()
    tty.setraw(far)
    options.pty.symlink_to(os.ttyname(far))
    return near, ["-add-fd", f"fd={near},set=1",
                  "-chardev", "pipe,id=link,path=/dev/fdset/1"]


def close_pty(link: Path) -> None:
    """Hanging up discards what the collector has not read, so wait for it."""
    far = os.open(link, os.O_RDONLY | os.O_NOCTTY)
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        time.sleep(0.05)
        if not select.select([far], [], [], 0)[0]:
            break
    link.unlink()


def sense(letter: bytes, cycle: int, serial_number: int) -> int:
    """A lit room whose temperature drifts."""
    if letter == b"L":
        return round(600 + 300 * math.sin(cycle / 40) + random.gauss(0, 8))
    if letter == b"T":
        return round(215 + 30 * math.sin(cycle / 90) + random.gauss(0, 2))
    return serial_number


def surround(options: argparse.Namespace, button: socket.socket,
             sensors: socket.socket, monitor: socket.socket) -> None:
    cycle = 0
    press = time.monotonic() + 1 / options.presses
    while cycle <= options.cycles:
        wait = max(press - time.monotonic(), 0)
        if not select.select([sensors], [], [], wait)[0]:
            # The port holds one byte, and wakes nobody until it is enabled.
            if cycle > 0:
                button.send(b"!")
            press = time.monotonic() + random.expovariate(options.presses)
            continue
        letter = sensors.recv(1)
        if not letter:
            raise SystemExit("stock_board.py: QEMU has ended")
        cycle += letter == b"L"
        if letter == b"L" and cycle - 1 == options.reset_after:
            monitor.send(b"system_reset\n")
        else:
            value = sense(letter, cycle, options.serial_number)
            sensors.send(struct.pack("<H", value & 0xffff))


def main() -> None:
    options = parse_options()
    link, link_arguments = open_link(options)
    ends = {name: socket.socketpair()
            for name in ("button", "sensors", "monitor")}
    command = ["qemu-system-arm", "-M", "mps2-an385", "-nodefaults",
               "-display", "none", "-kernel", options.image,
               "-icount", "shift=10,align=on", *link_arguments]
    if options.trace:
        command += ["-singlestep", "-d", "exec,nochain", "-D", options.trace]
    for name, (_, theirs) in ends.items():
        command += ["-chardev", f"socket,id={name},fd={theirs.fileno()}"]
    for name in ("button", "link", "sensors"):
        command += ["-serial", f"chardev:{name}"]
    with subprocess.Popen(
        [*command, "-mon", "monitor"], stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        pass_fds=[link, *(theirs.fileno() for _, theirs in ends.values())],
    ) as qemu:
        for _, theirs in ends.values():
            theirs.close()
        try:
            surround(options, *(ours for ours, _ in ends.values()))
        finally:
            qemu.kill()
            if options.pty:
                close_pty(options.pty)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()

"""Dumps of a real Linux guest. The argument is the build folder."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from linux_guest import Guest, busy_guest, wait_until

BUILD = Path(sys.argv.pop(1)).resolve()
BACKEND = BUILD / "tests/vhost/backend-plain"
MARKS = ("ZZZZ", "5a5a5a5a", r"\x5a\x5a\x5a\x5a")


def ringside(*words, code=0):
    done = subprocess.run([BUILD / "ringside", *words], capture_output=True,
                          text=True, check=False)
    assert done.returncode == code, done
    return done.stdout


def inspect(*words):
    return json.loads(ringside("inspect", "--json", *words))


def queues_in(report):
    return [{"device": device["name"], **queue}
            for device in report["devices"] for queue in device["queues"]]


def core_of(process, path):
    Path(f"/proc/{process.pid}/coredump_filter").write_text("0x7f")
    subprocess.run(["gdb", "-batch", "-nx", "-p", str(process.pid),
                    "-ex", f"gcore {path}"], capture_output=True, check=True)
    return path


class Split(unittest.TestCase):
    packed = False
    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.socket = self.folder / "socket"

    @contextlib.contextmanager
    def backend(self):
        self.socket.unlink(missing_ok=True)
        with subprocess.Popen([BACKEND, self.socket, "--stall",
                               "--interrupts"]) as process:
            try:
                wait_until(self.socket.exists, "the backend's socket")
                yield process
            finally:
                process.kill()

    def expect_no_marks(self, text):
        for mark in MARKS:
            self.assertNotIn(mark, text)

    def expect_healthy(self, report, listed):
        found = queues_in(report)
        self.assertCountEqual(
            [(queue["device"], queue["number"], queue["size"],
              queue["descriptors"], queue["packed"]) for queue in found],
            [(status["name"], status["queue-index"], status["vring-num"],
              status["vring-desc"], self.packed) for _, status in listed])
        for queue in found:
            self.assertNotEqual(queue["verdict"], "malformed", queue)

    def test_scan_finds_what_the_monitor_lists(self):
        with busy_guest(self.folder, self.packed) as guest:
            listed = list(guest.queues())
            self.assertGreaterEqual(len(listed), 12)
            # Stopping a guest would complete its requests, so freeze QEMU.
            requests = []
            for _ in range(20):
                time.sleep(0.2)
                guest.process.send_signal(signal.SIGSTOP)
                os.waitid(os.P_PID, guest.process.pid, os.WSTOPPED)
                report = inspect(guest.ram)
                self.expect_healthy(report, listed)
                self.expect_no_marks(json.dumps(report))
                requests += [chain["request"] for queue in queues_in(report)
                             for chain in queue["chains"]]
                guest.process.send_signal(signal.SIGCONT)
            self.assertTrue(any("sector=" in each for each in requests))
            self.assertTrue(any("lun=" in each for each in requests))

            dumps = [guest.dump(self.folder / "elf"),
                     guest.dump(self.folder / "kdump", "kdump-zlib"),
                     core_of(guest.process, self.folder / "core")]
            for dump in dumps:
                with self.subTest(dump.name):
                    self.expect_healthy(inspect(dump), listed)

            rings = self.folder / "rings"
            for text in (
                "\n".join(json.dumps({"return": status}, indent=2)
                          for _, status in listed),
                "(qemu) ".join(
                    guest.ask("human-monitor-command", **{
                        "command-line": "info virtio-queue-status "
                        f"{path} {status['queue-index']}"})
                    for path, status in listed),
            ):
                rings.write_text(text)
                self.expect_healthy(inspect(dumps[0], "--rings", rings), listed)

    def dump_stuck_guest(self):
        script = """
            dd if=/dev/vda of=/dev/null bs=512 count=300 iflag=direct
            yes ZZZZZZZ | dd of=/dev/vda bs=512 seek=990 count=20 \\
              oflag=direct iflag=fullblock &
            sleep 3"""
        options = [
            "-chardev", f"socket,id=disk,path={self.socket}",
            "-device", "vhost-user-blk-pci,chardev=disk,num-queues=2,"
            f"packed={'on' if self.packed else 'off'}"]
        with (self.backend() as backend,
              Guest(self.folder, script, options) as guest):
            wait_until(lambda: any(
                queue["chains"] for queue in queues_in(inspect(guest.ram))),
                "the guest's write")
            core = core_of(backend, self.folder / "core")
            # QEMU would wait for ever for the backend to stop.
            backend.kill()
            return guest.dump(self.folder / "dump"), core

    def test_dump_of_a_hang_becomes_a_reproducer(self):
        dump, core = self.dump_stuck_guest()
        for each in (dump, core):
            chain = next(chain for queue in queues_in(inspect(each))
                         for chain in queue["chains"])
            self.assertRegex(chain["request"], "write: type=1 .* sector=1000")
        thread = inspect(core)["threads"][0]
        self.assertEqual((thread["running"], thread["function"]),
                         (True, "await_sector"))

        target = ["vhost-user-blk", "--socket", self.socket,
                  "--spawn", f"{BACKEND} {self.socket} --stall"]
        minimal = self.folder / "minimal"
        program = self.folder / "replay.c"
        self.socket.unlink()
        ringside("minimize", *target, dump, "-o", minimal)
        ringside("export", *target, minimal, "--format", "c", "-o", program)
        self.assertRegex(ringside("run", *target, minimal, code=1),
                         "hang: .* in await_sector")
        text = ringside("show", *target, minimal)
        self.assertEqual(text.count("chain"), 1, text)
        self.expect_no_marks(ringside("show", *target, dump)
                             + ringside("inspect", dump) + program.read_text())

        replay = self.folder / "replay"
        subprocess.run(["cc", program, "-o", replay], check=True)
        with self.backend() as backend:
            subprocess.run([replay, self.socket], capture_output=True,
                           check=False, timeout=120)
            stuck = inspect(core_of(backend, core))["threads"][0]
            self.assertEqual(stuck["function"], "await_sector")


class Packed(Split):
    packed = True


unittest.main()

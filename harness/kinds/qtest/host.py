"""Starts QEMU, sends it the steps on fd 3, and plays its backends."""

import atexit
import json
import os
import re
import select
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from typing import NoReturn

PATIENCE = 5


class Backend:
    """The far end of a socket: a netdev, a chardev, an NBD disk, one that
    stores nothing, or a vhost-user vsock backend that ignores its rings."""

    next_null_fails = False

    def __init__(self, kind: str, size: int) -> None:
        self.kind, self.size = kind, size
        self.data = bytearray(size if kind == "disk" else 0)
        self.ours, self.theirs = socket.socketpair()
        self.error, self.stalled = 0, False
        self.go = threading.Event()
        work = {"disk": self.serve_disk, "null": self.serve_disk,
                "vsock": self.serve_vsock}.get(kind, self.drain)
        threading.Thread(target=work, daemon=True).start()

    def drain(self) -> None:
        while select.select([self.ours], [], []):
            if self.stalled:
                time.sleep(0.001)
            elif not self.ours.recv(65536):
                return

    def serve_disk(self) -> None:
        self.ours.sendall(b"NBDMAGIC" + struct.pack(
            ">QQI124x", 0x420281861253, self.size, 0x6d))
        while len(head := self.ours.recv(28, socket.MSG_WAITALL)) == 28:
            kind, cookie, at, size = struct.unpack(">6xHQQI", head)
            new = (self.ours.recv(size, socket.MSG_WAITALL) if kind == 1
                   else bytes(size))
            error, self.error = self.error, 0
            if self.kind == "null" and kind < 2 and Backend.next_null_fails:
                error, Backend.next_null_fails = 5, False
            if self.stalled:
                self.go.clear()
                self.go.wait(1)
            # Write, trim or zero.
            if kind in (1, 4, 6) and not error and self.kind == "disk":
                self.data[at:at + size] = new
            self.ours.sendall(struct.pack(">IIQ", 0x67446698, error, cookie))
            if kind == 0 and not error:
                self.ours.sendall(self.data[at:at + size].ljust(size, b"\0"))

    def serve_vsock(self) -> None:
        # By request: the features, the protocol's features, and the status.
        answers = {1: 0x10D_7100_0002, 15: 0x10208, 40: 0}
        bases = {}
        while len(head := self.ours.recv(12, socket.MSG_WAITALL)) == 12:
            request, flags, size = struct.unpack("<III", head)
            body = self.ours.recv(size, socket.MSG_WAITALL) if size else b""
            if request == 10:  # SET_VRING_BASE
                bases[body[:4]] = body
            elif request == 39:  # SET_STATUS
                answers[40] = body[0]
            if request in answers:
                body = struct.pack("<Q", answers[request])
            elif request == 11:  # GET_VRING_BASE
                body = bases.get(body[:4], body)
            elif request == 24:  # GET_CONFIG, which has the guest's address.
                body = body[:12] + struct.pack("<Q", 3)
            elif flags & 8:
                body, self.error = struct.pack("<Q", self.error != 0), 0
            else:
                continue
            self.ours.sendall(struct.pack("<III", request, 5, len(body)) + body)

    def act(self, action: str, value: int, data: bytes) -> None:
        if action == "stall":
            self.stalled = value != 0
            # QEMU's writes wait once the socket is full.
            while (self.stalled and self.kind in ("net", "char")
                   and select.select([], [self.theirs], [], 0)[1]):
                self.theirs.send(bytes(1 << 20), socket.MSG_DONTWAIT)
        elif action == "fail":
            self.error = value
        elif action == "receive" and self.kind == "char":
            self.ours.sendall(data)
        elif action == "receive" and self.kind == "net" and len(data) >= 14:
            self.ours.sendall(struct.pack(">I", len(data)) + data)
        elif action == "link" and self.kind == "net":
            qemu.call("set_link", name="net", up=value != 0)
        elif action == "link" and not self.size and not value:
            self.ours.shutdown(socket.SHUT_RDWR)


def end(status: int, what: str) -> NoReturn:
    print(f"QEMU {what}", file=sys.stderr, flush=True)
    for process in processes:
        process.kill()
    os._exit(status)


class Qemu:
    def __init__(self, *more: str) -> None:
        self.qtests, qtests = socket.socketpair()
        self.monitor, monitor = socket.socketpair()
        self.backends: "list[Backend]" = []
        command = [re.sub(r"@(disk|null|net|char|vsock)(\d*)([KMGT]?)B?@",
                          self.add_backend, word, flags=re.I)
                   for word in sys.argv[1:]]
        with qtests, monitor:
            self.process = subprocess.Popen(
                [*command, *more, "-qtest", "stdio", "-qtest-log", "none",
                 "-qmp", "chardev:qmp",
                 "-chardev", f"socket,id=qmp,fd={monitor.fileno()}"],
                stdin=qtests.fileno(), stdout=qtests.fileno(),
                pass_fds=[monitor.fileno(),
                          *(each.theirs.fileno() for each in self.backends)])
        processes.append(self.process)
        atexit.register(self.process.kill)
        self.started, self.now = False, 0
        self.call("qmp_capabilities")
        self.started = True

    def add_backend(self, found: "re.Match[str]") -> str:
        shift = 10 * " KMGT".index(found[3].upper() or " ")
        self.backends.append(Backend(found[1], int(found[2] or 0) << shift))
        return str(self.backends[-1].theirs.fileno())

    def ask(self, channel: socket.socket, line: str, answer: bytes) -> bytes:
        heard = b""
        try:
            channel.sendall(line.encode() + b"\n")
            while not (found := re.search(answer, heard, re.M)):
                if not select.select([channel], [], [], PATIENCE)[0]:
                    end(124, "does not answer")
                if not (more := channel.recv(1 << 20)):
                    raise ConnectionError
                heard += more
            return found[0]
        except ConnectionError:
            status = self.process.wait()
            if not self.started:
                end(126, "did not start")
            end(128 - status if status < 0 else status, f"ended with {status}")

    def qtest(self, line: str) -> bytes:
        return self.ask(self.qtests, line, rb"^(OK|FAIL|ERR).*\n")

    def qmp(self, line: str) -> bytes:
        return self.ask(self.monitor, line, rb'^\{"(return|error)".*\n')

    def call(self, name: str, /, **arguments: object) -> bytes:
        return self.qmp(json.dumps({"execute": name, "arguments": arguments}))

    def give(self, link: socket.socket) -> str:
        socket.send_fds(self.monitor, [b" "], [link.fileno()])
        self.call("getfd", fdname="state")
        link.close()
        return "fd:state"

    def run_job(self, name: str, /, **arguments: object) -> None:
        arguments["job-id"] = "job"
        self.call(name, **arguments)
        while re.search(rb'"(created|running)"', self.call("query-jobs")):
            time.sleep(0.01)
        self.call("job-dismiss", id="job")

    def reload(self) -> None:
        """Loads the state where it was saved, as loadvm does."""
        with tempfile.NamedTemporaryFile() as image:
            file = {"driver": "file", "filename": image.name}
            self.run_job("blockdev-create", options={
                "driver": "qcow2", "file": file, "size": 0})
            self.call("blockdev-add", driver="qcow2", file=file,
                      **{"node-name": "state"})
        for job in ("snapshot-save", "snapshot-load"):
            self.run_job(job, tag="state", vmstate="state", devices=["state"])
        self.call("blockdev-del", **{"node-name": "state"})

    def migrate(self) -> "Qemu":
        """Returns the one that goes on."""
        if b"blocked-reasons" in self.call("query-migrate"):
            return self
        other = Qemu("-incoming", "defer")
        # Under qtest, the clock is no part of the state.
        if self.now:
            other.qtest(f"clock_set {self.now}")
        other.now = self.now
        here, there = socket.socketpair()
        other.call("migrate-incoming", uri=other.give(there))
        self.call("migrate", uri=self.give(here))
        while b"inmigrate" in other.call("query-status"):
            self.call("query-status")
            time.sleep(0.01)
        # The fuzzer has one QEMU, which it resets before loading the state.
        self.call("system_reset")
        self.call("query-status")
        self.process.kill()
        return other


processes: "list[subprocess.Popen[bytes]]" = []
qemu = Qemu()
for step in os.fdopen(3).read().splitlines():
    words = step.split()
    if '"ringside-migrate"' in step:
        qemu = qemu.migrate()
    elif '"ringside-reload"' in step:
        qemu.reload()
    elif '"ringside-fail"' in step:
        Backend.next_null_fails = True
    elif words[0] == "qmp":
        qemu.qmp(step[4:])
        if "device_del" in step:
            time.sleep(0.3)  # QEMU's RCU thread frees the device.
    elif words[0] == "clock_step":
        if (reply := qemu.qtest(step)).startswith(b"OK "):
            qemu.now = int(reply.split()[1])
        for backend in qemu.backends:
            backend.go.set()
    elif words[0] != "host":
        qemu.qtest(step)
    elif qemu.backends:
        qemu.backends[int(words[2]) % len(qemu.backends)].act(
            words[1], int(words[3]), bytes.fromhex("".join(words[4:])))
    # Each round trip lets QEMU's main loop run kicks and bottom halves.
    for turn in range(16):
        time.sleep(0.0002)
        qemu.qtest("endianness")
end(0, "survived")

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
import threading
import time

PATIENCE = 5


class Backend:
    """The far end of a socket: a netdev, a chardev, an NBD disk, or a
    vhost-user vsock backend that leaves its rings alone."""

    def __init__(self, kind: str, size: int) -> None:
        self.kind, self.data = kind, bytearray(size)
        self.ours, self.theirs = socket.socketpair()
        self.error, self.stalled = 0, False
        self.go = threading.Event()
        work = {"disk": self.serve_disk,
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
            ">QQI124x", 0x420281861253, len(self.data), 0x6d))
        while len(head := self.ours.recv(28, socket.MSG_WAITALL)) == 28:
            kind, cookie, at, size = struct.unpack(">6xHQQI", head)
            new = (self.ours.recv(size, socket.MSG_WAITALL) if kind == 1
                   else bytes(size))
            error, self.error = self.error, 0
            if self.stalled:
                self.go.clear()
                self.go.wait(1)
            if kind in (1, 4, 6) and not error:  # Write, trim or zero.
                self.data[at:at + size] = new
            self.ours.sendall(struct.pack(">IIQ", 0x67446698, error, cookie))
            if kind == 0 and not error:
                self.ours.sendall(self.data[at:at + size])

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
            qmp(json.dumps({"execute": "set_link",
                            "arguments": {"name": "net", "up": value != 0}}))
        elif action == "link" and self.kind != "disk" and not value:
            self.ours.shutdown(socket.SHUT_WR)


def end(status: int, what: str) -> None:
    print(f"QEMU {what}", file=sys.stderr, flush=True)
    qemu.kill()
    os._exit(status)


def ask(channel: socket.socket, line: str, answer: bytes) -> None:
    heard = b""
    try:
        channel.sendall(line.encode() + b"\n")
        while not re.search(answer, heard, re.M):
            if not select.select([channel], [], [], PATIENCE)[0]:
                end(124, "does not answer")
            if not (more := channel.recv(1 << 20)):
                raise ConnectionError
            heard += more
    except ConnectionError:
        status = qemu.wait()
        if not started:
            end(126, "did not start")
        end(128 - status if status < 0 else status, f"ended with {status}")


def qtest(line: str) -> None:
    ask(qtests, line, rb"^(OK|FAIL|ERR).*\n")


def qmp(line: str) -> None:
    ask(monitor, line, rb'^\{"(return|error)".*\n')


def add_backend(found: "re.Match[str]") -> str:
    backends.append(Backend(found[1], int(found[2] or 0)))
    return str(backends[-1].theirs.fileno())


backends: "list[Backend]" = []
(qtests, qtests_end), (monitor, monitor_end) = (socket.socketpair(),
                                                socket.socketpair())
command = [re.sub(r"@(disk|net|char|vsock)(\d*)@", add_backend, word)
           for word in sys.argv[1:]]
qemu = subprocess.Popen(
    [*command, "-qtest", "stdio", "-qtest-log", "none", "-qmp", "chardev:qmp",
     "-chardev", f"socket,id=qmp,fd={monitor_end.fileno()}"],
    stdin=qtests_end.fileno(), stdout=qtests_end.fileno(),
    pass_fds=[monitor_end.fileno(), *(b.theirs.fileno() for b in backends)])
atexit.register(qemu.kill)
qtests_end.close()
monitor_end.close()
started = False
qmp('{"execute": "qmp_capabilities"}')
started = True
for step in os.fdopen(3).read().splitlines():
    words = step.split()
    if words[0] == "qmp":
        qmp(step[4:])
    elif words[0] != "host":
        qtest(step)
    elif backends:
        backends[int(words[2]) % len(backends)].act(
            words[1], int(words[3]), bytes.fromhex("".join(words[4:])))
    for backend in backends if words[0] == "clock_step" else ():
        backend.go.set()
    # Each round trip lets QEMU's main loop run kicks and bottom halves.
    for turn in range(16):
        time.sleep(0.0002)
        qtest("endianness")
end(0, "survived")

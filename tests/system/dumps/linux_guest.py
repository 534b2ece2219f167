"""Debian's kernel under Debian's QEMU, with a shell script for its only job."""

import functools
import json
import os
import re
import shutil
import socket
import subprocess
import time

from qemu_build import debian

SUITE = os.environ.get("RINGSIDE_GUEST_SUITE", "bookworm")
DRIVERS = ("virtio_pci", "virtio_blk", "virtio_scsi", "sd_mod", "virtio_net")
PATIENCE = 300


@functools.cache
def packages():
    kernel = debian.first_dependency("linux-image-cloud-amd64", SUITE)
    return (debian.unpacked(kernel, SUITE),
            debian.unpacked("busybox-static", "bookworm") / "bin/busybox")


def modules_for(names, kernel, found):
    """Adds each to `found` after those that it needs."""
    for name in names:
        pattern = re.sub("[-_]", "[-_]", name) + ".ko*"
        for path in kernel.rglob(pattern):
            code = path.read_bytes()
            if path.suffix == ".xz":
                code = subprocess.check_output(["xz", "-dc", path])
            needs = re.search(rb"depends=([^\0]*)", code)[1].decode()
            modules_for(filter(None, needs.split(",")), kernel, found)
            found.setdefault(path.name.partition(".")[0], code)
    return found


def make_initrd(folder, script):
    kernel, busybox = packages()
    root = folder / "root"
    (root / "dev").mkdir(parents=True)
    shutil.copy(busybox, root)
    modules = modules_for(DRIVERS, kernel, {})
    for name, code in modules.items():
        (root / f"{name}.ko").write_bytes(code)
    (root / "init").write_text(
        "#!/busybox sh\n/busybox mkdir /bin; /busybox --install -s /bin\n"
        "mount -t devtmpfs dev /dev\n"
        + "".join(f"insmod /{name}.ko\n" for name in modules)
        + f"{script}\necho GUEST IS READY\nsleep 1000\n")
    (root / "init").chmod(0o755)
    names = "\n".join(path.name for path in root.iterdir())
    (folder / "initrd").write_bytes(subprocess.check_output(
        [busybox, "cpio", "-o", "-H", "newc"], input=names.encode(), cwd=root))
    return next(kernel.rglob("vmlinuz-*")), folder / "initrd"


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(0.1)


class Guest:
    """Its RAM is the file `ram`. It has no way out to any network."""

    def __init__(self, folder, script, options, memory="256M"):
        self.ram = folder / "ram"
        self.console = folder / "console"
        kernel, initrd = make_initrd(folder, script)
        ours, theirs = socket.socketpair()
        self.process = subprocess.Popen(
            ["qemu-system-x86_64", "-nodefaults", "-display", "none",
             "-machine", "q35,memory-backend=ram", "-m", memory, "-smp", "2",
             "-accel", "tcg,tb-size=32", "-no-reboot",
             "-object", "memory-backend-file,id=ram,share=on,"
             f"size={memory},mem-path={self.ram}",
             "-kernel", kernel, "-initrd", initrd,
             "-append", "console=ttyS0 quiet panic=-1",
             "-serial", f"file:{self.console}",
             "-chardev", f"socket,id=qmp,fd={theirs.fileno()}",
             "-mon", "chardev=qmp,mode=control", *options],
            stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        theirs.close()
        ours.settimeout(PATIENCE)
        self.monitor = ours.makefile("rw")
        ours.close()

    def __enter__(self):
        try:
            self.ask("qmp_capabilities")
            wait_until(lambda: self.process.poll() is not None
                       or b"GUEST IS READY" in self.console.read_bytes(),
                       "the guest's start")
            assert self.process.poll() is None, self.console.read_text()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.monitor.close()

    def ask(self, command, **arguments):
        """None if QEMU refuses."""
        print(json.dumps({"execute": command, "arguments": arguments}),
              file=self.monitor, flush=True)
        while True:
            answer = json.loads(self.monitor.readline())
            if "return" in answer or "error" in answer:
                return answer.get("return")

    def dump(self, path, form="elf"):
        assert self.ask("dump-guest-memory", paging=False, format=form,
                        protocol=f"file:{path}") == {}
        return path

    def queues(self):
        """Of each that is set up: its device's path, and its status."""
        for device in self.ask("x-query-virtio"):
            for number in range(64):
                status = self.ask("x-query-virtio-queue-status",
                                  path=device["path"], queue=number)
                if status and status["vring-desc"]:
                    yield device["path"], status


def busy_guest(folder, packed, memory="256M", more=""):
    """Block, SCSI and network devices under load. Writes are full of Z."""
    ring = f"packed={'on' if packed else 'off'}{more}"
    script = """
        while [ ! -e /dev/sda ]; do sleep 1; done
        ip address add 10.0.0.1/24 dev eth0
        ip link set eth0 up; ip link set eth1 up
        for disk in vda vda sda sda; do
          while :; do
            yes ZZZZZZZ | dd of=/dev/$disk bs=16k count=99 oflag=direct \\
              iflag=fullblock
            dd if=/dev/$disk of=/dev/null bs=64k count=99 iflag=direct
          done 2>/dev/null &
        done
        ping -q -i 0.01 -p 5a -s 1000 10.0.0.255 &
        sleep 5"""
    return Guest(folder, script, [
        *(word for name in ("a", "b") for word in (
            "-blockdev", f"null-co,node-name={name},latency-ns=3000000",
            "-netdev", f"hubport,id={name},hubid=0",
            "-device", f"virtio-net-pci,netdev={name},romfile=,{ring}")),
        "-device", f"virtio-blk-pci,drive=a,{ring}",
        "-device", f"virtio-scsi-pci,{ring}", "-device", "scsi-hd,drive=b",
    ], memory)

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Starts and stops QEMU."""

import ctypes
import os
import signal
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

PORTS = ("stdin", "stdout", "stderr", "control")
PR_SET_PDEATHSIG = 1
KVM_TRIAL_SECONDS = 15

# Warnings and worse reach the console, and an oops ends the VM.
KERNEL_OPTIONS = "loglevel=5 oops=panic panic=-1 log_buf_len=1M"
# Five-level paging and byte-wise string copies are slow to emulate.
X86_CPU = "max,la57=off,erms=off,fsrm=off"
# An emulated TSC is steady, but a busy host makes it look otherwise, and the other clocks are far
# slower to read.
MACHINES = {
    "x86_64": (["-machine", "q35,sata=off,smbus=off"], X86_CPU, "ttyS0 tsc=reliable"),
    "aarch64": (["-machine", "virt"], "cortex-a57", "ttyAMA0"),
}
BARE = ["-nodefaults", "-no-user-config", "-display", "none", "-no-reboot"]


@dataclass(frozen=True)
class Spec:
    """What to boot."""

    arch: str
    kernel: Path
    initramfs: Path
    root: Path
    shares: list[Path]
    cpus: int
    memory: str
    append: str
    kvm: bool
    gdb_socket: Path | None


class Machine:
    """A running QEMU, with one socket for each port and one for the kernel's console."""

    def __init__(self, spec: Spec) -> None:
        pairs = {name: socket.socketpair() for name in ("console", *PORTS)}
        self.sockets = {name: ours for name, (ours, _) in pairs.items()}
        theirs = {name: end.fileno() for name, (_, end) in pairs.items()}
        self._process = subprocess.Popen(
            command_line(spec, theirs),
            stdin=subprocess.DEVNULL,
            stdout=theirs["console"],
            stderr=theirs["console"],
            pass_fds=list(theirs.values()),
            start_new_session=True,
            preexec_fn=die_with_parent,  # noqa: PLW1509 - no thread has started yet
        )
        for _, end in pairs.values():
            end.close()

    def stop(self) -> None:
        """Pulls the plug. The guest has no disk, and has synced its shares if it finished."""
        self._process.kill()
        self._process.wait()


def die_with_parent() -> None:
    """Leaves no QEMU behind, even if the runner is killed outright."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def escaped(path: Path) -> str:
    return str(path).replace(",", ",,")


def command_line(spec: Spec, sockets: dict[str, int]) -> list[str]:
    machine, emulated_cpu, console = MACHINES[spec.arch]
    accelerator = (
        ["kvm", "-cpu", "host"] if spec.kvm else ["tcg,thread=multi", "-cpu", emulated_cpu]
    )
    line = [f"qemu-system-{spec.arch}", *BARE, *machine, "-accel", *accelerator]
    line += ["-smp", str(spec.cpus), "-m", spec.memory]
    line += ["-kernel", str(spec.kernel), "-initrd", str(spec.initramfs)]
    line += ["-append", f"console={console} {KERNEL_OPTIONS} {spec.append}"]

    for name, descriptor in sockets.items():
        line += ["-chardev", f"socket,id={name},fd={descriptor}"]
    line += ["-serial", "chardev:console", "-device", "virtio-serial-pci"]
    for name in PORTS:
        line += ["-device", f"virtserialport,name={name},chardev={name}"]

    exports = {"root": f"{escaped(spec.root)},readonly=on"}
    exports |= {f"share{index}": escaped(path) for index, path in enumerate(spec.shares)}
    for tag, path in exports.items():
        line += ["-fsdev", f"local,id={tag},security_model=none,multidevs=remap,path={path}"]
        line += ["-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"]

    if spec.gdb_socket is not None:
        line += ["-chardev", f"socket,id=gdb,server=on,wait=off,path={escaped(spec.gdb_socket)}"]
        line += ["-gdb", "chardev:gdb"]
    return line


def kvm_works(kernel: Path, cache: Path) -> bool:
    """Whether KVM boots a kernel here. Inside another VM, /dev/kvm may open and then hang."""
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    verdict = cache / f"kvm-on-{os.uname().release}"
    if not verdict.exists():
        # With no root to mount, a kernel that runs at all soon panics.
        trial = ["qemu-system-x86_64", *BARE, "-accel", "kvm", "-cpu", "host", "-smp", "2"]
        trial += ["-m", "1G", "-kernel", str(kernel), "-serial", "stdio"]
        trial += ["-append", "console=ttyS0 quiet panic=-1"]
        try:
            console = subprocess.run(
                trial,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=KVM_TRIAL_SECONDS,
                preexec_fn=die_with_parent,
                check=False,
            ).stdout
        except subprocess.TimeoutExpired:
            console = b""
        verdict.write_text("works\n" if b"Unable to mount root" in console else "fails\n")
    return verdict.read_text() == "works\n"

"""What both ways of booting share: the VM's description, its devices, and its process."""

import ctypes
import os
import signal
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

PORTS = ("stdin", "stdout", "stderr", "control")
PR_SET_PDEATHSIG = 1

# Warnings and worse reach the console, and an oops ends the VM. An emulated TSC is steady, but a
# busy host makes it look otherwise, and the other clocks are far slower to read.
KERNEL_OPTIONS = "loglevel=5 printk.time=0 oops=panic panic=-1 log_buf_len=1M tsc=reliable"
# Five-level paging and byte-wise string copies are slow to emulate.
X86_CPU = "max,la57=off,erms=off,fsrm=off"
BARE = ["-nodefaults", "-no-user-config", "-display", "none", "-no-reboot"]


@dataclass(frozen=True)
class Spec:
    """What to boot. The job's files are in the folder `job` within `scratch`."""

    arch: str
    kernel: Path
    root: Path
    scratch: Path
    shares: list[Path]
    cpus: int
    memory: str
    append: str
    kvm: bool
    gdb_socket: Path | None


class Machine:
    """A running VM, with a socket for each port and a pipe from the kernel's console."""

    def __init__(self, command: list[str], folder: Path, environment: dict[str, str]) -> None:
        self._listeners = {name: socket.socket(socket.AF_UNIX) for name in PORTS}
        for name, listener in self._listeners.items():
            listener.bind(str(folder / name))
            listener.listen()
            listener.settimeout(0.1)
        self.ports: dict[str, socket.socket] = {}
        self.console, theirs = os.pipe()
        # The shell ends its whole group when we die, so not even SIGKILL leaves a QEMU behind.
        self._process = subprocess.Popen(
            ["sh", "-c", 'trap "kill -KILL 0" USR1; "$@" & wait', "-", *command],
            cwd=folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
            preexec_fn=lambda: on_parent_death(signal.SIGUSR1),  # noqa: PLW1509 - no threads yet
        )
        os.close(theirs)

    def connect(self) -> bool:
        """Waits until QEMU has opened every port. Returns false if it never starts."""
        for name, listener in self._listeners.items():
            while name not in self.ports:
                try:
                    self.ports[name] = listener.accept()[0]
                except TimeoutError:
                    if self._process.poll() is not None:
                        return False
        return True

    def stop(self) -> None:
        """Pulls the plug. The guest has no disk, and has synced its shares if it finished."""
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()


def on_parent_death(number: signal.Signals) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, number)


def escaped(path: Path) -> str:
    return str(path).replace(",", ",,")


def export(tag: str, path: Path, options: str = "") -> list[str]:
    """QEMU's options for a folder that the guest can mount by 9p."""
    folder = f"local,id={tag},security_model=none,multidevs=remap,path={escaped(path)}{options}"
    return ["-fsdev", folder, "-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"]


def devices(spec: Spec) -> list[str]:
    """QEMU's options for what `serve` needs, and for gdb."""
    line = ["-device", "virtio-serial-pci,id=kxo", *export("job", spec.scratch / "job")]
    for name in PORTS:
        line += ["-chardev", f"socket,id=kxo.{name},path={escaped(spec.scratch / name)}"]
        line += ["-device", f"virtserialport,bus=kxo.0,name=kxo.{name},chardev=kxo.{name}"]
    for index, path in enumerate(spec.shares):
        line += export(f"share{index}", path)
    if spec.gdb_socket is not None:
        line += ["-chardev", f"socket,id=gdb,server=on,wait=off,path={escaped(spec.gdb_socket)}"]
        line += ["-gdb", "chardev:gdb"]
    return line

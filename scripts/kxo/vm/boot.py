# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Takes a kernel, and gives a running VM for as long as a `with` block lasts."""

import contextlib
import fcntl
import json
import os
import select
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .. import cargo
from ..host import CACHE, ROOT, TARGET, environment
from ..kbuild import Kernel
from ..steps import locked, say
from ..venvs import VNG
from . import qemu
from .console import Console
from .hub import Hub
from .machine import Machine, VmError, vms_of
from .protocol import Kind, receive, send, words
from .terminal import is_interactive

BOOT_SECONDS = 600
# Ends the whole process group when the command ends, or when our end of the pipe closes. So not
# even SIGKILL leaves a QEMU behind.
TETHER = '("$@"; kill -KILL 0) </dev/null & read -r _; kill -KILL 0'


@dataclass(frozen=True)
class Options:
    # `scripts/vm --attach` and `make gdb` find the VM from this folder.
    project: Path = ROOT
    # The folders that stay the same on both sides, besides the project, the current one and Cargo's.
    shares: tuple[Path, ...] = ()
    # Every command in the VM gets these variables, and these folders first on its PATH.
    variables: dict[str, str] = field(default_factory=dict)
    path: tuple[Path, ...] = ()
    vng: bool = False
    cpus: int = 2
    memory: str = ""
    root: Path = Path("/")
    target: cargo.Target | None = None


@contextlib.contextmanager
def boot(kernel: Kernel, options: Options) -> Iterator[Machine]:
    assert kernel.image, "the set-up finds the image when it is asked for a VM"
    debug, vng = kernel.name == "debug", options.vng or kernel.name == "kdir"
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(_private_folder(options.project))
        spec = qemu.Spec(
            folder=folder,
            architecture="aarch64" if options.target else "x86_64",
            image=kernel.image,
            guest=cargo.guest(options.target) if options.target else cargo.guest(),
            root=options.root,
            shares=_outermost([Path.cwd(), options.project, TARGET, *options.shares]),
            cpus=options.cpus,
            memory=options.memory or ("2G" if debug else "1G"),
            append="slab_debug=P kasan_multi_shot" if debug else "",
            kvm=not options.target and qemu.use_kvm(kernel.image),
        )
        facts = {
            "variables": options.variables,
            "path": list(map(str, options.path)),
            "shares": list(map(str, spec.shares)),
            "vmlinux": str(kernel.tree / "vmlinux"),
        }
        (folder / "facts.json").write_text(json.dumps(facts))
        machine = Machine(folder)
        if is_interactive():
            how = f"{'with virtme-ng ' * vng}under {'KVM' if spec.kvm else 'emulation'}"
            say(f"booting {how}; Ctrl-] three times ends the VM")

        for_qemu = stack.enter_context(_listen(machine.socket_path("port")))
        pipe, qemus_end = os.pipe()
        process = subprocess.Popen(
            ["sh", "-c", TETHER, "-", *(qemu.virtme_ng(spec) if vng else qemu.direct(spec))],
            cwd=folder,
            env=environment(VNG.program("vng").parent, TMPDIR=folder),
            stdin=subprocess.PIPE,
            stdout=qemus_end,
            stderr=qemus_end,
            start_new_session=True,
        )
        os.close(qemus_end)
        console = Console(pipe, CACHE / "logs/console.log")
        # This pulls the plug. The guest has no disk, and syncs its shares at the end of each job.
        stack.callback(console.wait_for_end)
        stack.callback(process.communicate)

        port = stack.enter_context(_wait_for_guest(for_qemu, process, console))
        for index, share in enumerate(spec.shares):
            send(port, Kind.MOUNT, words([f"share{index}", share]))
        console.catch_up()
        Hub(port, stack.enter_context(_listen(machine.socket_path("jobs"))), console, folder)
        yield machine


def _outermost(folders: list[Path]) -> list[Path]:
    """The folders that lie within no other. The VM has its own root, /proc, /sys and /dev."""
    unique = {folder.resolve() for folder in folders if folder.is_dir()}
    unique = {f for f in unique if f.parts[1:2] not in ((), ("proc",), ("sys",))} - {Path("/dev")}
    return sorted(folder for folder in unique if unique.isdisjoint(folder.parents))


@contextlib.contextmanager
def _private_folder(project: Path) -> Iterator[Path]:
    """A folder that only this user can enter. Its lock tells it from one that a killed run has left."""
    vms_of(project).mkdir(parents=True, exist_ok=True)
    with locked("vms"):
        for other in vms_of(project).iterdir():
            with contextlib.suppress(OSError), (other / "lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(other)
        folder = Path(tempfile.mkdtemp(dir=vms_of(project)))
        lock = (folder / "lock").open("w")
        fcntl.flock(lock, fcntl.LOCK_EX)
    with lock:
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _listen(path: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    listener.listen()
    return listener


def _wait_for_guest(
    listener: socket.socket, process: subprocess.Popen[bytes], console: Console
) -> socket.socket:
    with contextlib.suppress(OSError):
        while not select.select([listener], [], [], 0.1)[0]:
            if process.poll() is not None:
                raise ConnectionError
        port = listener.accept()[0]
        port.settimeout(BOOT_SECONDS)
        if receive(port)[1] == Kind.READY:
            port.settimeout(None)
            return port
    console.catch_up()
    raise VmError("the VM did not start:" + "".join(f"\n  | {line}" for line in console.last_lines))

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

from .. import cargo, cross
from ..architectures import HOST
from ..host import CACHE, ROOT, TARGET, environment
from ..kbuild import Kernel
from ..steps import locked, say
from ..venvs import VNG
from . import folders, qemu
from .console import Console, printable
from .hub import Hub
from .judge import FIND_LEAKS, Judge
from .machine import Machine, VmError, vms_of
from .protocol import Kind, receive, send, words
from .symbols import Symbols
from .terminal import is_interactive

BOOT_SECONDS = 600
# Ends the whole process group when the command ends, or when our end of the pipe closes. So not
# even SIGKILL leaves a QEMU behind.
TETHER = """(
    "$@"; status=$?
    [ $status -le 128 ] || [ $status -gt 192 ] || echo "qemu: ended by SIG$(kill -l $status)"
    kill -KILL 0
) </dev/null & read -r _; kill -KILL 0"""


@dataclass(frozen=True)
class Options:
    # `scripts/vm --attach` and `make gdb` find the VM from this folder.
    project: Path = ROOT
    # The folders that the VM can write to, besides the checkout, the project and the current one.
    shares: tuple[Path, ...] = ()
    # The folder with the modules, in which a report's lines are looked up. It is shared too.
    modules: Path | None = None
    # A pattern for the warnings that those modules are meant to log.
    expected: str = ""
    # Each as QEMU's -device takes it.
    devices: tuple[str, ...] = ()
    # Every command in the VM gets these variables, and these folders first on its PATH.
    variables: dict[str, str] = field(default_factory=dict)
    path: tuple[Path, ...] = ()
    # Further words for the kernel's command line.
    append: str = ""
    vng: bool = False
    cpus: int = 2
    memory: str = ""
    root: Path = Path("/")


class OwnMachine(Machine):
    """A VM that this process has booted, and whose console it therefore reads."""

    def __init__(self, folder: Path, hub: Hub, console: Console, symbols: Symbols) -> None:
        super().__init__(folder)
        self._hub, self._console, self.symbols = hub, console, symbols

    def complaint(self, patient: bool = True) -> str:
        """What the kernel has complained of since the last call. Nothing, if it hasn't. There is no
        point in being patient with a kernel that is known to hang."""
        if patient:
            self._hub.ask_for_mark()
        text = self._console.take_complaint(wait_for_mark=patient)
        return text and self.symbols.readable(text)

    def last_words_of_qemu(self) -> str:
        return self._console.last_words_of_qemu()

    def leaks(self) -> str:
        """On the debug kernel: the memory that has been lost since the boot. Nothing, if none."""
        result = self.run(["sh", "-c", FIND_LEAKS], BOOT_SECONDS)
        if result.status != 0:
            return self.complaint() or "the search for leaks did not end\n"
        return result.output and self.symbols.readable(printable(result.output.encode()))


@contextlib.contextmanager
def boot(kernel: Kernel, options: Options) -> Iterator[OwnMachine]:
    assert kernel.image, "the set-up finds the image when it is asked for a VM"
    debug, vng = kernel.name == "debug", options.vng or kernel.name == "kdir"
    shares = [Path.cwd(), ROOT, options.project, TARGET, *options.shares]
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(_private_folder(options.project))
        spec = qemu.Spec(
            folder=folder,
            architecture=cross.guest(),
            image=kernel.image,
            guest=cargo.guest(),
            root=cross.root() or options.root,
            shares=folders.outermost([*shares, options.modules or ROOT]),
            devices=options.devices,
            cpus=options.cpus,
            memory=options.memory or ("2G" if debug else "1G"),
            append=options.append + " slab_debug=P kasan_multi_shot" * debug,
            kvm=cross.guest() == HOST and qemu.use_kvm(kernel.image),
        )
        facts = {
            "variables": options.variables,
            "path": list(map(str, options.path)),
            "shares": list(map(str, spec.shares)),
            "vmlinux": str(kernel.tree / "vmlinux"),
        }
        (folder / "facts.json").write_text(json.dumps(facts))
        socket_path = Machine(folder).socket_path
        if is_interactive():
            how = f"{'with virtme-ng ' * vng}under {'KVM' if spec.kvm else 'emulation'}"
            say(f"booting {how}; Ctrl-] three times ends the VM")

        for_qemu = stack.enter_context(_listen(socket_path("port")))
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
        # This pulls the plug. The guest has no disk, and caches no write to a share.
        stack.callback(console.wait_for_end)
        stack.callback(process.communicate)

        port = stack.enter_context(_wait_for_guest(for_qemu, process, console))
        send(port, Kind.MOUNT, words([*folders.read_only(spec.root), "", *spec.shares]))
        symbols = Symbols(options.modules)
        hub = Hub(port, console, symbols, folder)
        console.listen(Judge(options.expected), hub.report)
        hub.serve(stack.enter_context(_listen(socket_path("jobs"))))
        yield OwnMachine(folder, hub, console, symbols)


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

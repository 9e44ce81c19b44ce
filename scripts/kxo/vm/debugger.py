# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Takes a running VM, and attaches gdb to it, with the symbols of the modules that it has loaded."""

import contextlib
import resource
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

from ..host import environment, read
from ..steps import say
from .machine import Machine

# In gdb's remote protocol: drop every breakpoint, and run on.
DETACH = b"+$D;1#b0"


def attach(machine: Machine, project: Path, options: list[str]) -> int:
    """Runs gdb to its end. It finds a module if its .ko is under the project's build/."""
    # The guest lists its modules at the end of a command. One that hangs has done so before.
    machine.run(["true"], timeout=2)
    commands = ["set confirm off", f"source {Path(__file__).with_name('gdb_unwinder.py')}"]
    commands += _symbol_files(machine, project / "build")
    commands += [f"target remote {machine.socket_path('gdb')}"]
    gdb = ["gdb", "-q", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off"]
    gdb += [str(machine.vmlinux)] if machine.vmlinux.exists() else []
    gdb += [word for command in commands for word in ("-ex", command)]

    # If gdb itself crashes, it is not to leave a core file in the checkout.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Ctrl-C is meant for gdb, which stops the VM with it.
    signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.run([*gdb, *options], env=environment(), check=False).returncode
    finally:
        # However gdb ended, the VM must not stay stopped.
        with contextlib.suppress(OSError), machine.connect("gdb") as stub:
            stub.settimeout(5)
            stub.sendall(DETACH)
            while (reply := stub.recv(256)) and b"OK" not in reply:
                pass


def _symbol_files(machine: Machine, build: Path) -> Iterator[str]:
    for line in read(machine.folder / "modules").splitlines():
        name, build_id, *sections = line.split()
        pattern = f"{name.replace('_', '[-_]')}.ko"
        files = [file for depth in range(1, 5) for file in build.glob("*/" * depth + pattern)]
        file = next((file for file in files if bytes.fromhex(build_id) in file.read_bytes()), None)
        if file:
            pairs = zip(sections[::2], sections[1::2], strict=True)
            places = " ".join(f"-s {section} {at}" for section, at in pairs)
            command = f'add-symbol-file "{file}" {places}'
            # gdb would list every section.
            yield f"python _ = gdb.execute({command!r}, to_string=True)"
        elif files:
            say(f"{name} has been rebuilt since it was loaded: load it again, and restart gdb")

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Takes a running VM, and attaches gdb to it, with the symbols of the modules that it loads."""

import contextlib
import os
import resource
import signal
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path

from .. import cross
from ..host import environment, read
from ..steps import say
from .machine import Machine, VmError
from .symbols import Loaded

# In gdb's remote protocol: drop every breakpoint, and run on.
DETACH = b"+$D;1#b0"


def attach(machine: Machine, project: Path, options: list[str], load: Sequence[str] = ()) -> int:
    """Runs gdb to its end. It finds a module if its .ko is under the project's build/. `load` is a
    command that loads one, and gdb then stops before its `init`."""
    has_symbols, build = machine.vmlinux.exists(), str(project / "build")
    if load and not has_symbols:
        say(f"there is no {machine.vmlinux}, so gdb can stop only after `init`")
        machine.interact(load, stdin=False)
    # The guest lists its modules at the end of a command. One that hangs has done so before.
    machine.run(["true"], timeout=2)

    scripts = (Path(__file__).with_name(f"gdb_{name}.py") for name in ("unwinder", "modules"))
    commands = ["set confirm off", "set breakpoint pending on"]
    commands += [f"source {script}" for script in scripts]
    for module in Loaded.all_in(read(machine.folder / "modules")):
        found = f"add_module({build!r}, {module.build_id!r}, {module.sections!r})"
        missing = f"no file in build/ is the loaded {module.name}. If you rebuilt it, load it again"
        commands.append(f"python _ = {found} or print({missing!r})")
    commands.append(f"target remote {machine.socket_path('gdb')}")
    ready, gdbs_end = os.pipe()
    if has_symbols:
        commands.append(f"python OnLoad({build!r}, {cross.guest().argument_registers!r})")
    if load and has_symbols:
        threading.Thread(target=_load_when, args=(ready, machine, load), daemon=True).start()
        go = f"python import os; _ = os.write({gdbs_end}, b'.')"
        commands += ["tbreak do_init_module", go, "continue"]
    gdb = [cross.gdb(), "-q", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off"]
    gdb += [str(machine.vmlinux)] if has_symbols else []
    gdb += [word for command in commands for word in ("-ex", command)]

    # If gdb itself crashes, it is not to leave a core file in the checkout.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Ctrl-C is meant for gdb, which stops the VM with it.
    signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.call([*gdb, *options], env=environment(), pass_fds=[gdbs_end])
    finally:
        # However gdb ended, the VM must not stay stopped.
        with contextlib.suppress(OSError), machine.connect("gdb") as stub:
            stub.settimeout(5)
            stub.sendall(DETACH)
            while (reply := stub.recv(256)) and b"OK" not in reply:
                pass


def _load_when(ready: int, machine: Machine, load: Sequence[str]) -> None:
    """Waits until gdb has set its breakpoints."""
    os.read(ready, 1)
    with contextlib.suppress(VmError):
        machine.interact(load, stdin=False)

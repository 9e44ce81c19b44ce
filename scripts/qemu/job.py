# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Writes the folder that the guest mounts as /run/kxo: BusyBox, `serve`, and the job to run."""

import os
import shlex
import shutil
from pathlib import Path

PASSED_ON = ("PATH", "HOME", "TERM", "COLORTERM", "NO_COLOR", "LANG", "TZ", "RUST_BACKTRACE")
PASSED_ON_PREFIXES = ("LC_", "KXO_")


def script(command: list[str], size: os.terminal_size | None) -> str:
    """The script that runs `command`, on a new terminal of `size` if that is given."""
    environment = {"USER": "root", "SHELL": "/bin/sh", "PS1": r"kxo-vm:\w\$ "}
    for name, value in os.environ.items():
        if name in PASSED_ON or name.startswith(PASSED_ON_PREFIXES):
            environment[name] = value
    run = f"exec {shlex.join(command)}"
    if size is not None:
        stty = f"stty rows {size.lines} cols {size.columns} iutf8; : >/run/kxo-sized"
        run = f"exec script -qefc {shlex.quote(f'{stty}; {run}')} /dev/null"
    exports = (f"export {shlex.quote(f'{name}={value}')}" for name, value in environment.items())
    return "\n".join([*exports, f"cd {shlex.quote(os.getcwd())} || exit 125", run, ""])


def write(folder: Path, busybox: Path, shares: list[Path], job: str) -> None:
    folder.mkdir()
    shutil.copy(busybox, folder / "busybox")
    shutil.copy(Path(__file__).with_name("serve"), folder)
    (folder / "run").write_bytes(os.fsencode(job))
    for index, share in enumerate(shares):
        (folder / f"share{index}").write_bytes(os.fsencode(share))

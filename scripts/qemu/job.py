# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Builds the guest's initramfs: BusyBox, `init`, and the job to run."""

import lzma
import os
import shlex
import shutil
import subprocess
from pathlib import Path

PASSED_ON = ("PATH", "HOME", "TERM", "COLORTERM", "NO_COLOR", "LANG", "TZ", "RUST_BACKTRACE")
PASSED_ON_PREFIXES = ("LC_", "KXO_")


def job_script(command: list[str], size: os.terminal_size | None) -> str:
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


def build(folder: Path, busybox: Path, modules: list[Path], shares: list[Path], job: str) -> Path:
    """Writes the archive within `folder` and returns its path."""
    tree = folder / "tree"
    for name in ("bin", "job", "modules"):
        (tree / name).mkdir(parents=True)
    shutil.copy(busybox, tree / "bin/busybox")
    shutil.copy(Path(__file__).with_name("init"), tree / "init")
    (tree / "job/run").write_bytes(os.fsencode(job))
    for index, share in enumerate(shares):
        (tree / f"job/share{index}").write_bytes(os.fsencode(share))
    for index, module in enumerate(modules):
        code = module.read_bytes()
        plain = lzma.decompress(code) if module.suffix == ".xz" else code
        (tree / f"modules/{index:02}.ko").write_bytes(plain)

    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    archive = folder / "initramfs"
    with archive.open("wb") as out:
        cpio = ["cpio", "--quiet", "--create", "--format=newc", "--owner=0:0"]
        subprocess.run(cpio, input=names.encode(), stdout=out, cwd=tree, check=True)
    return archive

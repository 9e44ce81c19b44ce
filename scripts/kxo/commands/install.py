# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Installs the module for KDIR (default: the running kernel), and the client with its files under
PREFIX (default: /usr/local). With DESTDIR, all goes below that, and the system is left alone."""

import getpass
import os
import shlex
from pathlib import Path

from .. import cargo, files, packages, setup
from ..doctor import Checkup
from ..host import SetupError, answer, path_variable
from ..kbuild import build_kxo
from ..steps import run, say
from . import parser

RELOAD_UDEV = "if [ -d /run/udev ]; then udevadm control --reload; fi"
DESTDIR = path_variable("DESTDIR")
TOP = DESTDIR or Path("/")


def main(arguments: list[str]) -> None:
    line = parser("make install", __doc__)
    line.add_argument(
        "--undo", action="store_true", help="remove those files, as make uninstall does"
    )
    undo = line.parse_args(arguments).undo
    prefix = Path(os.path.expanduser(os.environ.get("PREFIX") or "/usr/local"))
    if not prefix.is_absolute():
        raise SetupError(f"PREFIX must be an absolute path, not '{prefix}'")
    (uninstall if undo else install)(prefix)


def change(script: str, system_too: list[str]) -> None:
    """Only the change itself runs as root, never a build. Under DESTDIR, nothing does."""
    if DESTDIR:
        run("sh", "-ec", script)
    else:
        setup.as_root("\n".join([script, *system_too, RELOAD_UDEV]))


def install(prefix: Path) -> None:
    checkup = Checkup()
    needs = setup.Needs(client=True, packages=() if DESTDIR else (packages.KMOD,))
    module = build_kxo(setup.prepare_other(checkup, needs))
    files.generate(cargo.client())
    stripped = files.STAGE / "kxo.ko"
    run("objcopy", "--strip-debug", module, stripped)
    everything = {checkup.installed_module: stripped} | files.client_files(prefix)
    depmod = shlex.join(["depmod", checkup.release])
    change(files.copy_script(everything, TOP), [depmod, "groupadd --force --system kxo"])
    for path in everything:
        say(f"installed {files.below(TOP, path)}")
    if not DESTDIR:
        checkup.findings.clear()
        checkup.check_loading()
        if checkup.remedies:
            print(*checkup.findings, sep="\n")
        user = os.environ.get("SUDO_USER") or getpass.getuser()
        say("load it with: sudo modprobe kxo")
        say(f"to use it without root: sudo usermod -aG kxo {user}, then log in again")


def uninstall(prefix: Path) -> None:
    wanted = files.client_files(prefix, man_pages=files.below(TOP, prefix / "share/man/man1"))
    modules = list(TOP.glob("lib/modules/*/extra/kxo.ko"))
    found = [
        path for path in (files.below(TOP, path) for path in wanted) if path.exists()
    ] + modules
    if found:
        depmods = [shlex.join(["depmod", module.parents[1].name]) for module in modules]
        change(shlex.join(["rm", *map(str, found)]), depmods)
    for path in found:
        say(f"removed {path}")
    if not DESTDIR and answer("getent", "group", "kxo"):
        say("the kxo group stays; remove it with: sudo groupdel kxo")

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Runs one command in a QEMU guest that sees this machine's files. `scripts/vm` is the front end.

Exits with the command's status; 124 after a time-out, and 125 if the VM died.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import direct
import job
import kvm
import vng
from console import Console
from machine import Spec
from session import VM_FAILED, EndedError, Session, is_interactive


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--arch", choices=list(direct.MACHINES), default="x86_64")
    parser.add_argument("--root", type=Path, default=Path("/"), help="the guest's root folder")
    parser.add_argument("--busybox", type=Path, default=shutil.which("busybox"))
    parser.add_argument("--share", type=Path, action="append", default=[], help="keep writes here")
    parser.add_argument("--vng", type=Path, help="the virtme-ng that is to boot the VM")
    parser.add_argument("--cpus", type=int, default=2)
    parser.add_argument("--memory", default="1G")
    parser.add_argument("--append", default="", help="more kernel options")
    parser.add_argument("--gdb-socket", type=Path)
    parser.add_argument("--timeout", type=float, help="in seconds")
    parser.add_argument("command", nargs="+")
    return parser.parse_args()


def outermost(folders: list[Path]) -> list[Path]:
    """The folders that lie within no other. The root can't be mounted over, so it is left out."""
    unique = {folder.resolve() for folder in folders} - {Path("/")}
    return sorted(folder for folder in unique if unique.isdisjoint(folder.parents))


def use_kvm(arguments: argparse.Namespace) -> bool:
    if arguments.arch != "x86_64":
        return False
    match os.environ.get("KXO_KVM", ""):
        case "":
            return kvm.works(arguments.kernel, arguments.cache)
        case "0" | "1" as choice:
            return choice == "1"
        case other:
            sys.exit(f"kxo: KXO_KVM must be 0 or 1, not {other!r}")


def main() -> int:
    # A closed standard stream would be taken over by the first socket that we open.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)

    arguments = parse_arguments()
    interactive = is_interactive()
    shares = outermost([Path.cwd(), *arguments.share])
    script = job.script(arguments.command, os.get_terminal_size(1) if interactive else None)
    console = Console(arguments.cache / "logs/console.log")
    with tempfile.TemporaryDirectory(prefix="kxo-vm-") as scratch:
        job.write(Path(scratch, "job"), arguments.busybox, shares, script)
        spec = Spec(
            arch=arguments.arch,
            kernel=arguments.kernel.absolute(),
            root=arguments.root,
            scratch=Path(scratch),
            shares=shares,
            cpus=arguments.cpus,
            memory=arguments.memory,
            append=arguments.append,
            kvm=use_kvm(arguments),
            gdb_socket=arguments.gdb_socket,
        )
        if interactive:
            how = ("with virtme-ng " if arguments.vng else "") + "under "
            how += "KVM" if spec.kvm else "emulation"
            print(f"kxo: booting {how}; Ctrl-] three times ends the VM", file=sys.stderr)
        machine = vng.boot(spec, arguments.vng) if arguments.vng else direct.boot(spec)
        reason, died = "", False
        try:
            if not machine.connect():
                raise EndedError(VM_FAILED, "the VM did not start")
            status = Session(machine, console, interactive).run(arguments.timeout)
        except EndedError as ended:
            status, reason, died = ended.status, str(ended), ended.status == VM_FAILED
        finally:
            machine.stop()

    while last_words := os.read(machine.console, 65536):
        console.add(last_words)
    console.show_news(died)
    if reason:
        print(f"kxo: {reason}", file=sys.stderr)
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Runs one command in a QEMU guest that sees this machine's files. `scripts/vm` is the front end.

Exits with the command's status; 124 after a time-out, and 125 if the VM died.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import initramfs
from machine import MACHINES, Machine, Spec, kvm_works
from session import VM_FAILED, EndedError, Session, is_interactive

# What marks a kernel report, as opposed to the chatter of a normal boot.
TROUBLE = re.compile(r"BUG|WARNING:|Oops|Kernel panic|INFO: |general protection|kmemleak: |kxo: ")
EXPECTED = re.compile(r"kxo: (loading out-of-tree module|module verification failed)")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--arch", choices=list(MACHINES), default="x86_64")
    parser.add_argument("--root", type=Path, default=Path("/"), help="the guest's root folder")
    parser.add_argument("--busybox", type=Path, default=shutil.which("busybox"))
    parser.add_argument("--share", type=Path, action="append", default=[], help="keep writes here")
    parser.add_argument("--module", type=Path, action="append", default=[], help="load at boot")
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
            return kvm_works(arguments.kernel, arguments.cache)
        case "0" | "1" as choice:
            return choice == "1"
        case other:
            sys.exit(f"kxo: KXO_KVM must be 0 or 1, not {other!r}")


def report_console(console: bytes, log: Path, died: bool) -> None:
    """Shows the kernel's complaints, from the first on; or the last lines, if it just died."""
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_bytes(console)
    text = re.sub(r"[^\n\t -~]", "", console.decode(errors="replace"))
    lines = [line for line in text.splitlines() if not EXPECTED.search(line)]
    first = next((n for n, line in enumerate(lines) if TROUBLE.search(line)), None)
    shown = lines[first:] if first is not None else lines[-20:] if died else []
    if shown:
        print(f"kxo: the VM's console said (all of it is in {log}):", file=sys.stderr)
        print(*(f"  | {line}" for line in shown[:150]), sep="\n", file=sys.stderr)


def main() -> int:
    # A closed standard stream would be taken over by the first socket that we open.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)

    arguments = parse_arguments()
    interactive = is_interactive()
    shares = outermost([Path.cwd(), *arguments.share])
    job = initramfs.job_script(arguments.command, os.get_terminal_size(1) if interactive else None)
    with tempfile.TemporaryDirectory(prefix="kxo-vm-") as scratch:
        archive = initramfs.build(Path(scratch), arguments.busybox, arguments.module, shares, job)
        spec = Spec(
            arch=arguments.arch,
            kernel=arguments.kernel,
            initramfs=archive,
            root=arguments.root,
            shares=shares,
            cpus=arguments.cpus,
            memory=arguments.memory,
            append=arguments.append,
            kvm=use_kvm(arguments),
            gdb_socket=arguments.gdb_socket,
        )
        if interactive:
            how = "KVM" if spec.kvm else "emulation"
            print(f"kxo: booting under {how}; Ctrl-] three times ends the VM", file=sys.stderr)
        machine = Machine(spec)
        session = Session(machine, interactive)
        reason, died = "", False
        try:
            status = session.run(arguments.timeout)
        except EndedError as ended:
            status, reason, died = ended.status, str(ended), ended.status == VM_FAILED
        finally:
            machine.stop()

    session.drain_console()
    report_console(bytes(session.console), arguments.cache / "logs/console.log", died)
    if reason:
        print(f"kxo: {reason}", file=sys.stderr)
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)

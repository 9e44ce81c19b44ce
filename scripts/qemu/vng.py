"""Has virtme-ng boot the VM. It finds the modules that a distribution's kernel needs to start.

`vng --exec` gives its command no terminal, so the command is `serve`, which does.
"""

import os
import shlex
from pathlib import Path

from machine import KERNEL_OPTIONS, X86_CPU, Machine, Spec, devices

PLAN9 = "version=9p2000.L,trans=virtio,access=any,msize=512000,cache=loose"
SERVE = (
    f"mkdir /run/kxo && mount -t 9p -o {PLAN9} job /run/kxo && /run/kxo/busybox sh /run/kxo/serve"
)
# A kernel without block devices tries 9p only if a root is named. The cache halves the boot.
ROOT = f"root=/dev/root rootflags={PLAN9}"


def boot(spec: Spec, vng: Path) -> Machine:
    # vng passes its options through a shell, and would split a path that has a space.
    ours = devices(spec) + ([] if spec.kvm else ["-cpu", X86_CPU])
    qemu = spec.scratch / "qemu"
    qemu.write_text(f'#!/bin/sh\nexec qemu-system-x86_64 "$@" {shlex.join(ours)}\n')
    qemu.chmod(0o755)

    line = [str(vng), "--run", str(spec.kernel), "--qemu", shlex.quote(str(qemu)), "--force-9p"]
    line += ["--name", "kxo-vm", "--user", "root", "--cpus", str(spec.cpus), "-m", spec.memory]
    line += ["--append", f"{ROOT} {KERNEL_OPTIONS} {spec.append}", "--verbose", "--exec", SERVE]
    line += ["--cwd", "/"] if spec.root == Path("/") else ["--root", str(spec.root)]
    # vng believes any /dev/kvm that opens, and hangs where it doesn't work.
    line += [] if spec.kvm else ["--disable-kvm"]
    path = f"{vng.parent}:{os.environ['PATH']}"
    return Machine(line, spec.scratch, {"PATH": path, "TMPDIR": str(spec.scratch)})

"""Boots a small kernel straight into `init`, which is far quicker than a boot with udev."""

import shutil
import subprocess
from pathlib import Path

from machine import BARE, KERNEL_OPTIONS, X86_CPU, Machine, Spec, devices, export

# For each architecture: QEMU's machine, the emulated CPU and the console.
MACHINES = {
    "x86_64": ("q35,sata=off,smbus=off", X86_CPU, "ttyS0"),
    "aarch64": ("virt", "cortex-a57", "ttyAMA0"),
}


def boot(spec: Spec) -> Machine:
    machine, cpu, console = MACHINES[spec.arch]
    accelerator = ["kvm", "-cpu", "host"] if spec.kvm else ["tcg,thread=multi", "-cpu", cpu]
    line = [f"qemu-system-{spec.arch}", *BARE, "-machine", machine, "-accel", *accelerator]
    line += ["-smp", str(spec.cpus), "-m", spec.memory, "-serial", "file:/dev/stdout"]
    line += ["-kernel", str(spec.kernel), "-initrd", str(initramfs(spec.scratch))]
    line += ["-append", f"console={console} {KERNEL_OPTIONS} {spec.append}"]
    line += export("root", spec.root, ",readonly=on") + devices(spec)
    return Machine(line, spec.scratch, {})


def initramfs(scratch: Path) -> Path:
    tree, archive = scratch / "tree", scratch / "initramfs"
    (tree / "bin").mkdir(parents=True)
    shutil.copy(scratch / "job/busybox", tree / "bin")
    shutil.copy(Path(__file__).with_name("init"), tree)
    with archive.open("wb") as out:
        cpio = ["cpio", "--quiet", "--create", "--format=newc", "--owner=0:0"]
        subprocess.run(cpio, input=b"init\nbin\nbin/busybox\n", stdout=out, cwd=tree, check=True)
    return archive

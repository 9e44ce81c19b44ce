# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Takes a description of the VM, and gives the command that starts it: QEMU itself, or virtme-ng."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .. import cross
from ..architectures import HOST, Architecture
from ..host import CACHE, SYSTEM, SetupError, environment, read
from ..packages import static_busybox
from ..venvs import VNG

KERNEL_OPTIONS = (
    # Each line on the console carries its level and its time, and an oops ends the VM.
    "loglevel=5 console_msg_format=syslog printk.time=1 log_buf_len=1M oops=panic panic=-1 "
    # A program in the VM may log as often as it likes.
    "printk.devkmsg=on "
    # Every hung task is reported, and without a second period's delay.
    "sysctl.kernel.hung_task_check_interval_secs=5 sysctl.kernel.hung_task_warnings=-1 "
    # gdb needs fixed addresses. An emulated TSC is steady, though a busy host makes it look
    # otherwise, and the other clocks are far slower to read.
    "nokaslr tsc=reliable"
)
BARE = ["-nodefaults", "-no-user-config", "-display", "none", "-no-reboot"]
PLAN9 = "version=9p2000.L,trans=virtio,access=any,msize=512000,cache=loose"


@dataclass(frozen=True)
class Spec:
    """The command runs in `folder`. Sockets are named relative to it, since their paths must be short."""

    folder: Path
    architecture: Architecture
    image: Path
    guest: Path
    root: Path
    shares: list[Path]
    devices: tuple[str, ...]
    cpus: int
    memory: str
    append: str
    kvm: bool


def _export(tag: str, path: Path, options: str = "") -> list[str]:
    """A folder that the guest can mount by 9p."""
    escaped = str(path).replace(",", ",,")
    folder = f"local,id={tag},security_model=none,multidevs=remap,path={escaped}{options}"
    return ["-fsdev", folder, "-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"]


def _devices(spec: Spec) -> list[str]:
    # The user's come first, so that one with an `addr` finds its slot free.
    line = [word for device in spec.devices for word in ("-device", device)]
    line += ["-device", "virtio-serial-pci,id=kxo,max_ports=2"]
    line += ["-chardev", "socket,id=kxo,path=port"]
    line += ["-device", "virtserialport,bus=kxo.0,name=kxo,chardev=kxo"]
    line += ["-chardev", "socket,id=gdb,server=on,wait=off,path=gdb", "-gdb", "chardev:gdb"]
    # The root once more, since a tag can be mounted only once, and this mount has no cache.
    line += _export("fresh", spec.root, ",readonly=on")
    for index, share in enumerate(spec.shares):
        line += _export(f"share{index}", share)
    return line


def _machine(architecture: Architecture, kvm: bool) -> list[str]:
    accelerator, cpu = ("kvm", "host") if kvm else ("tcg,thread=multi", architecture.emulated_cpu)
    machine = ("-machine", architecture.machine, "-accel", accelerator, "-cpu", cpu)
    return [architecture.qemu, *BARE, *machine]


def direct(spec: Spec) -> list[str]:
    """Boots a small kernel straight into our own init, which is far quicker than a boot with udev."""
    shutil.copy(spec.guest, spec.folder / "init")
    cpio = ("cpio", "--quiet", "--create", "--format=newc", "--owner=0:0")
    archive = subprocess.check_output(cpio, input=b"init\n", cwd=spec.folder, env=environment())
    (spec.folder / "initramfs").write_bytes(archive)

    line = _machine(spec.architecture, spec.kvm)
    line += ["-smp", str(spec.cpus), "-m", spec.memory, "-serial", "file:/dev/stdout"]
    line += ["-kernel", str(spec.image), "-initrd", "initramfs"]
    line += ["-append", f"console={spec.architecture.console} {KERNEL_OPTIONS} {spec.append}"]
    return line + _export("root", spec.root, ",readonly=on") + _devices(spec)


def virtme_ng(spec: Spec) -> list[str]:
    """`vng --exec` gives its command no terminal, so the command is our guest program, which does."""
    (spec.folder / "own").mkdir()
    shutil.copy(spec.guest, spec.folder / "own/guest")
    start = f"mkdir /run/kxo && mount -t 9p -o {PLAN9} own /run/kxo && /run/kxo/guest"
    # vng passes its options through a shell, and would split a path that has a space.
    ours = _devices(spec) + _export("own", spec.folder / "own")
    ours += [] if spec.kvm else ["-cpu", spec.architecture.emulated_cpu]
    qemu = spec.folder / "qemu"
    qemu.write_text(f'#!/bin/sh\nexec {spec.architecture.qemu} "$@" {shlex.join(ours)}\n')
    qemu.chmod(0o755)

    line = [str(VNG.program("vng")), "--run", str(spec.image), "--qemu", shlex.quote(str(qemu))]
    line += ["--name", "kxo-vm", "--user", "root", "--cpus", str(spec.cpus), "-m", spec.memory]
    # A kernel without block devices tries 9p only if a root is named. The cache halves the boot.
    line += ["--append", f"root=/dev/root rootflags={PLAN9} {KERNEL_OPTIONS} {spec.append}"]
    line += ["--force-9p", "--verbose", "--exec", start, *spec.architecture.vng_options]
    line += ["--cwd", "/"] if spec.root == Path("/") else ["--root", str(spec.root)]
    line += ["--busybox", str(busybox)] if (busybox := static_busybox()) else []
    line += [] if spec.architecture == HOST else ["--arch", spec.architecture.debian]
    # vng believes any /dev/kvm that opens, and hangs where it doesn't work.
    return line + ([] if spec.kvm else ["--disable-kvm"])


def use_kvm(image: Path) -> bool:
    """Inside another VM, /dev/kvm may open and then hang. So KVM is tried, once after each boot of
    this machine, since its firmware may have changed."""
    choice = os.environ.get("KXO_KVM", "")
    if choice not in ("", "0", "1"):
        raise SetupError(f"KXO_KVM must be 0 or 1, not {choice!r}")
    if choice or not os.access(SYSTEM / "dev/kvm", os.R_OK | os.W_OK):
        return choice == "1"
    verdict, boot = CACHE / "kvm", read(Path("/proc/sys/kernel/random/boot_id"))
    if not read(verdict).startswith(boot):
        verdict.write_text(boot + ("works\n" if _boots_with_kvm(image) else "fails\n"))
    return read(verdict).endswith("works\n")


def _boots_with_kvm(image: Path) -> bool:
    """A kernel that runs at all soon panics, for want of a root or of an init."""
    console = console_of_trial(image, kvm=True, seconds=6)
    return b"Unable to mount root" in console or b"No working init found" in console


def console_of_trial(image: Path, kvm: bool, seconds: int) -> bytes:
    architecture = cross.guest()
    trial = ["timeout", "--signal=KILL", str(seconds), *_machine(architecture, kvm)]
    trial += ["-smp", "2", "-m", "1G", "-kernel", str(image), "-serial", "stdio"]
    trial += ["-append", f"console={architecture.console} quiet panic=-1"]
    return subprocess.run(
        trial, env=environment(), stdin=subprocess.DEVNULL, capture_output=True, check=False
    ).stdout

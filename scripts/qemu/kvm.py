"""Finds out whether KVM works. Inside another VM, /dev/kvm may open and then hang."""

import os
import signal
import subprocess
from pathlib import Path

from machine import BARE, on_parent_death

TRIAL_SECONDS = 6


def works(kernel: Path, cache: Path) -> bool:
    """Tries KVM once after each boot of this machine, since its firmware may have changed."""
    if not os.access(os.environ.get("KXO_SYSTEM", "") + "/dev/kvm", os.R_OK | os.W_OK):
        return False
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    verdict = cache / f"kvm-in-{boot}"
    if not verdict.exists():
        for old in cache.glob("kvm-*"):
            old.unlink(missing_ok=True)
        verdict.write_text("works\n" if boots(kernel) else "fails\n")
    return verdict.read_text() == "works\n"


def boots(kernel: Path) -> bool:
    """A kernel that runs at all soon panics, for want of a root or of an init."""
    trial = ["qemu-system-x86_64", *BARE, "-accel", "kvm", "-cpu", "host", "-smp", "2", "-m", "1G"]
    trial += ["-kernel", str(kernel), "-serial", "stdio", "-append", "console=ttyS0 quiet panic=-1"]
    try:
        console = subprocess.run(
            trial,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TRIAL_SECONDS,
            preexec_fn=lambda: on_parent_death(signal.SIGKILL),
            check=False,
        ).stdout
    except subprocess.TimeoutExpired:
        return False
    return b"Unable to mount root" in console or b"No working init found" in console

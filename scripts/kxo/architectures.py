# SPDX-License-Identifier: GPL-2.0 OR MIT
"""All that differs between x86-64 and arm64. The VM has its host's architecture."""

import platform
from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    # As uname, QEMU and the compilers have it.
    name: str
    debian: str
    # Kbuild's ARCH. It also names the file of options in scripts/kernel/.
    kbuild: str
    image: str
    # Whether gcc builds the small kernel. It is the smaller download, and the quicker.
    gcc: bool
    # QEMU's package on Debian, and on Fedora and Arch.
    qemu_packages: tuple[str, str]
    machine: str
    emulated_cpu: str
    console: str
    vng_options: tuple[str, ...]
    # Where a function finds its first two arguments, for gdb.
    argument_registers: tuple[str, str]
    # Whether the tests also run a 32-bit program.
    runs_32_bit: bool

    @property
    def qemu(self) -> str:
        return f"qemu-system-{self.name}"

    @property
    def image_path(self) -> str:
        return f"arch/{self.kbuild}/boot/{self.image}"


X86_64 = Architecture(
    name="x86_64",
    debian="amd64",
    kbuild="x86",
    image="bzImage",
    gcc=True,
    qemu_packages=("qemu-system-x86", "qemu-system-x86"),
    machine="q35,sata=off,smbus=off",
    # Five-level paging and byte-wise string copies are slow to emulate.
    emulated_cpu="max,la57=off,erms=off,fsrm=off",
    console="ttyS0",
    vng_options=(),
    argument_registers=("rdi", "rsi"),
    runs_32_bit=True,
)
ARM64 = Architecture(
    name="aarch64",
    debian="arm64",
    kbuild="arm64",
    image="Image",
    # With clang, it is the very kernel that `make test-arm64` builds on x86-64.
    gcc=False,
    qemu_packages=("qemu-system-arm", "qemu-system-aarch64"),
    # Under KVM the guest must have its host's kind of interrupt controller.
    machine="virt,gic-version=max",
    emulated_cpu="cortex-a57",
    console="ttyAMA0",
    # PyPI has one virtme-ng for all machines, and its compiled init is an x86-64 program.
    vng_options=("--no-virtme-ng-init",),
    argument_registers=("x0", "x1"),
    runs_32_bit=False,
)

ALL = {architecture.name: architecture for architecture in (X86_64, ARM64)}
# On any other machine, the set-up refuses a VM before this matters.
HOST = ALL.get(platform.machine(), X86_64)

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""An arm64 VM on any host, for `make test-arm64`. That sets KXO_ARM64_ROOT to a folder of arm64
programs and libraries. The usual commands then build for arm64, and the VM has that root."""

from pathlib import Path

from . import packages
from .architectures import ARM64, HOST, Architecture
from .host import path_variable
from .packages import Package

ROOT_VARIABLE = "KXO_ARM64_ROOT"
TRIPLE = f"{ARM64.name}-linux-gnu"
TOOLS = (Package(f"binutils-{TRIPLE}", f"{TRIPLE}-addr2line"), Package("gdb-multiarch"))


def root() -> Path | None:
    """None, unless this is such a run."""
    return path_variable(ROOT_VARIABLE)


def guest() -> Architecture:
    return ARM64 if root() else HOST


def folder(name: str) -> str:
    """Keeps what is built for arm64 apart from this machine's own."""
    return f"{name}-{ARM64.debian}" if root() else name


def c_compiler() -> tuple[str, ...]:
    """For programs that are to run in the VM."""
    if not root():
        return ("gcc",)
    clang = f"clang{packages.llvm_suffix()}"
    return clang, f"--target={TRIPLE}", f"--sysroot={root()}", "-fuse-ld=lld"


def binutil(name: str) -> str:
    """The one of GNU's binutils that can read the VM's modules."""
    return f"{TRIPLE}-{name}" if root() else name


def gdb() -> str:
    return "gdb-multiarch" if root() else "gdb"

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The distribution's packages that kxo can need: gives what is missing, and what each is called."""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import architectures
from .host import OWN_PROGRAMS, SYSTEM, answer, distribution, which


@dataclass(frozen=True)
class Package:
    """Its name on Debian and Ubuntu; the program, /file or test that shows it to be there; and its
    other names, where they differ."""

    apt: str
    proof: str | Callable[[], object] = ""
    fedora: str = ""
    arch: str = ""

    def is_present(self) -> bool:
        if callable(self.proof):
            return bool(self.proof())
        if self.proof.startswith("/"):
            return any(SYSTEM.glob(self.proof[1:]))
        return bool(which(self.proof or self.apt))

    def name(self) -> str:
        return {"fedora": self.fedora, "arch": self.arch}.get(distribution()) or self.apt


def has_apt() -> bool:
    return distribution() in ("debian", "ubuntu")


def install_command(*names: str) -> str:
    """What a user of this distribution types to install these."""
    if has_apt():
        return " ".join(("sudo apt install", *names))
    managers = {"fedora": "sudo dnf install", "arch": "sudo pacman -S --needed"}
    return " ".join((managers.get(distribution(), "install your system's packages for:"), *names))


def static_busybox() -> Path | None:
    """virtme-ng starts a distribution's kernel from this one file, so it can't use libraries."""
    found = (which("busybox"), OWN_PROGRAMS / "busybox")
    return next(
        (file for file in found if file and file.exists() and not answer("ldd", file)), None
    )


def llvm_suffix() -> str:
    """With apt it is LLVM 19, which Debian has from 12 on, and Ubuntu from 24.04 on."""
    return "-19" if has_apt() or which("clang-19") else ""


def multilib() -> Package:
    """Plain gcc-multilib conflicts with every cross compiler. The versioned package doesn't."""
    major = answer("gcc", "-dumpversion")
    name = f"gcc-{major}-multilib" if major else "gcc-multilib"

    def found() -> bool:
        libraries = (answer("gcc", "-m32", f"-print-file-name={n}") for n in ("libc.a", "libgcc.a"))
        return all("32/" in path or "/../lib/" in path for path in libraries)

    return Package(name, found, "glibc-static.i686", "lib32-glibc lib32-gcc-libs")


LIBCLANG_FOLDER = SYSTEM / "usr/lib/llvm-19/lib"

C_COMPILER = (
    Package("gcc"),
    Package("make"),
    Package("libc6-dev", "/usr/include/stdio.h", "glibc-devel", "glibc"),
)
CERTIFICATES = Package("ca-certificates", "/etc/ssl/certs/*")
DOWNLOAD = (CERTIFICATES, Package("curl"), Package("xz-utils", "xz", "xz", "xz"))
KERNEL = (
    *C_COMPILER,
    *map(Package, ("flex", "bison", "bc", "perl")),
    Package("libelf-dev", "/usr/include/libelf.h", "elfutils-libelf-devel", "libelf"),
)
# bindgen loads this.
LIBCLANG = (
    Package("libclang1-19", "/usr/lib/llvm-19/lib/libclang-19.so.1")
    if has_apt()
    else Package("clang")
)
LLVM = (
    Package(f"clang{llvm_suffix()}"),
    Package(f"lld{llvm_suffix()}", f"ld.lld{llvm_suffix()}"),
    Package(f"llvm{llvm_suffix()}", f"llvm-objcopy{llvm_suffix()}"),
)
QEMUS = {
    each: Package(each.qemu_packages[0], each.qemu, *[each.qemu_packages[1]] * 2)
    for each in architectures.ALL.values()
}
KMOD = Package("kmod", "insmod")
VM = (
    KMOD,
    Package("cpio"),
    Package("binutils", "c++filt"),
    Package(
        "libc6-dev",
        lambda: "/" in answer("gcc", "-print-file-name=libc.a"),
        "glibc-static",
        "glibc",
    ),
)
# Without udev, virtme-ng can't run a command, and doesn't say why.
VNG = (Package("udev", "udevadm", "systemd-udev", "systemd"), Package("file"), Package("zstd"))
BUSYBOX = Package("busybox-static", static_busybox, "busybox", "busybox")
VENV = Package("python3-venv", lambda: importlib.util.find_spec("ensurepip"), "python3", "python")
GDB = Package("gdb")

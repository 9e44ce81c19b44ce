# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A made-up machine: a distribution, its apt, its compilers and a kernel's headers."""

import re

from support import ScriptTest

RUSTC = "rustc 1.87.7 (abcdef012 2025-05-09)"
HEALTHY = {
    "MODULES": "y",
    "RUST": "y",
    "RUST_IS_AVAILABLE": "y",
    "RUSTC_VERSION_TEXT": f'"{RUSTC}"',
    "BINDGEN_VERSION_TEXT": '"bindgen 0.72.9"',
}
METADATA = ("libkernel.rmeta", "libcore.rmeta", "libmacros.so")
SYSTEMS = {
    "debian": "ID=debian",
    "ubuntu": 'ID=linuxmint\nID_LIKE="ubuntu debian"',
    "fedora": "ID=fedora",
    "arch": "ID=arch",
}


class StandIn(ScriptTest):
    """`self.machine` has the variables that make the scripts look at it. Its programs come before
    the real ones, and no real apt-get or sudo can be reached."""

    def setUp(self):
        super().setUp()
        self.machine = {
            "KXO_SYSTEM": self.tmp / "system",
            "KXO_CACHE": self.tmp / "cache",
            "RUSTUP_HOME": self.tmp / "rustup",
            "CARGO_HOME": self.tmp / "cargo",
            "RUSTC": self.tmp / "chosen/bin/rustc",
            "RUST_LIB_SRC": self.write("library/core/src/lib.rs", "").parents[2],
            "KXO_LINUX": "",
            "KSRC": "",
            "KXO_ARM64_ROOT": "",
        }
        self.system("debian")
        self.apt()
        self.program("sudo", 'exec "$@"')
        self.program("uname", "echo 7.3.1")
        self.program("bindgen", "echo bindgen 0.72.9")
        self.rustc("chosen", RUSTC)

    def system(self, name):
        self.write("system/etc/os-release", f"{SYSTEMS[name]}\n")

    def rustc(self, sysroot, version):
        script = f'[ "$1" = --print ] && echo {self.tmp / sysroot} || echo "{version}"'
        self.program("cargo", "false", f"{sysroot}/bin")
        return self.program("rustc", script, f"{sysroot}/bin")

    def apt(self, cases=""):
        """`cases` are branches of a `case` on apt-get's arguments. `asked` gives all its calls."""
        log = self.write("asked", "")
        self.program("apt-get", f'echo "$*" >>{log}\ncase "$*" in\n{cases}\nesac')

    def asked(self):
        return (self.tmp / "asked").read_text()

    def kernel(self, release="7.3.1", version=None, metadata=METADATA, **options):
        """Makes a kernel's headers, and returns the machine's variables with KDIR."""
        config = (
            f"CONFIG_{name}={value}\n" for name, value in (HEALTHY | options).items() if value
        )
        self.write("kernel/.config", "".join(config))
        self.write("kernel/include/config/kernel.release", release)
        numbers = re.findall(r"\d+", version or release)
        defines = zip(("MAJOR", "PATCHLEVEL", "SUBLEVEL"), numbers, strict=False)
        header = "".join(f"#define LINUX_VERSION_{name} {number}\n" for name, number in defines)
        self.write("kernel/include/generated/uapi/linux/version.h", header)
        for name in ("Makefile", "Module.symvers", *(f"rust/{name}" for name in metadata)):
            self.write(f"kernel/{name}", "")
        return self.machine | {"KDIR": self.tmp / "kernel"}

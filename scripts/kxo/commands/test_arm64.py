# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Builds the module, the client and the tests for arm64, and runs them there under emulation."""

from pathlib import Path

from .. import apt, packages, setup, suites
from ..cargo import Target
from ..host import CACHE, SetupError, digest, remove
from ..kbuild import build_kxo
from ..steps import locked, run, say, step, whole
from ..vm.boot import Options
from . import parser

PROGRAMS = (
    "bash",
    "dash",
    "coreutils",
    "diffutils",
    "grep",
    "sed",
    "util-linux",
    "bsdutils",
    "kmod",
)
PACKAGES = (*PROGRAMS, "binutils", "gnuplot-nox", "linux-perf", "libc6-dev", "libgcc-14-dev")


def main(arguments: list[str]) -> None:
    parser("make test-arm64", __doc__).parse_args(arguments)
    if not apt.debian_mirror():
        raise SetupError("the arm64 programs come from Debian, and apt has no Debian mirror")
    kernel = setup.prepare_small("arm64", setup.Needs(packages=(packages.QEMU_ARM, *packages.VM)))
    root = CACHE / f"arm64-root-{digest(*PACKAGES)}"
    with locked("arm64-root"):
        if not root.exists():
            with step("arm64-root", "fetching an arm64 root"), whole(root) as part:
                unpack_root(part)

    clang = f"clang{packages.llvm_suffix()}"
    cross = ("--target=aarch64-linux-gnu", f"--sysroot={root}", "-fuse-ld=lld")
    flags = (f"-Clinker={clang}", *(f"-Clink-arg={flag}" for flag in cross))
    target = Target("aarch64-unknown-linux-gnu", flags)
    tests = suites.build(target, (clang, *cross))
    tests.run(kernel, build_kxo(kernel), suites.EVERYWHERE, Options(root=root, target=target))
    say("passed on arm64")


def unpack_root(root: Path) -> None:
    """Only unpacked, never configured: that is enough to link against and to run the tests in."""
    for name in ("usr/bin", "usr/sbin", "usr/lib", "etc", "tmp", "root"):
        (root / name).mkdir(parents=True)
    for name in ("bin", "sbin", "lib"):
        (root / name).symlink_to(f"usr/{name}")
    suite = apt.Suite(CACHE / "downloads/arm64", "trixie", "arm64")
    suite.apt("apt-get", "update")
    suite.apt("apt-get", "install", "-y", "--download-only", "--no-install-recommends", *PACKAGES)
    for archive in suite.folder.glob("archives/*.deb"):
        (suite.folder / "files.tar").write_bytes(
            run("dpkg-deb", "--fsys-tarfile", archive, keep=True)
        )
        run(
            "tar",
            "-xf",
            suite.folder / "files.tar",
            "--keep-directory-symlink",
            "--no-same-owner",
            cwd=root,
        )
    remove(suite.folder)
    # Configuring the package would have made this link.
    (root / "usr/bin/gnuplot").symlink_to("gnuplot-nox")

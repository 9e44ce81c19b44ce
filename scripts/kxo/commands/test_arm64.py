# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Builds for arm64, and runs there under emulation. With no argument, all of these parts:

vm         the tests of the module and the client, under virtme-ng
labs       each lab's solution and skeleton
templates  the tests of each kind of driver from `make new`
tools      `make run`, `make vng`, gdb, tracing and the report of a crash
howto      each section of the how-to
debug      the templates on the debug kernel, and the bugs that DEBUG=1 is to find in them
"""

import os
from pathlib import Path

from .. import apt, cross, files, packages, setup, suites
from ..architectures import ARM64
from ..host import CACHE, ROOT, TARGET, SetupError, digest, remove
from ..steps import locked, run, say, step, whole
from . import parser, test, test_labs

PACKAGES = (
    *("bash", "dash", "coreutils", "diffutils", "grep", "sed", "mawk", "util-linux", "bsdutils"),
    *("kmod", "mount", "udev", "base-passwd", "libc-bin", "ncurses-base", "python3"),
    *("binutils", "gnuplot-nox", "linux-perf", "libc6-dev", "libgcc-14-dev"),
)
# Script tests run the same commands as a user does.
SCRIPT_TESTS = {
    "labs": ("arm64_labs",),
    "templates": ("arm64_new",),
    "tools": (
        "test_choices.Kvm.test_the_small_kernels_last_words_prove_that_kvm_works",
        "test_vm.Direct.test_make_shows_games_whatever_the_user_has_exported",
        "test_vm.Vng.test_make_shows_games_whatever_the_user_has_exported",
        "test_vm.Direct.test_a_crash_is_shown_and_has_a_status_of_its_own",
        "test_vm.Direct.test_the_tour_shows_the_real_trace_and_tracing_leaves_nothing_behind",
        "test_vm.Direct.test_with_no_vm_open_gdb_boots_one",
        "test_vm.DirectOpen.test_gdb_attaches_and_leaves_the_vm_running",
        "test_new.New.test_an_oops_names_its_line",
        "test_new.New.test_gdb_stops_in_an_init_that_fails",
    ),
    "howto": ("long_howto",),
    "debug": ("debug_new", "long_new"),
}
PARTS = ("vm", *SCRIPT_TESTS)


def main(arguments: list[str]) -> None:
    line = parser("make test-arm64", __doc__)
    line.add_argument("parts", nargs="*", metavar="PART")
    parts = line.parse_args(arguments).parts or PARTS
    if unknown := set(parts) - set(PARTS):
        line.error(f"there is no part {unknown.pop()!r}")
    if not apt.debian_mirror():
        raise SetupError("the arm64 programs come from Debian, and apt has no Debian mirror")
    check_package_names()
    os.environ[cross.ROOT_VARIABLE] = str(prepare_root())
    needs = setup.Needs(client=True, vm=True, vng=True, packages=(packages.GDB, *cross.TOOLS))

    for part in parts:
        say(f"testing on arm64: {part}")
        kernel = setup.prepare_small("debug" if part == "debug" else "fast", needs)
        if part == "vm":
            test.test_vm(kernel)
            continue
        if part == "labs":
            test_labs.check_solutions_and_skeletons(kernel)
        test.unittest(kernel, *SCRIPT_TESTS[part])
    say(f"passed on arm64: {' '.join(parts)}")


def check_package_names() -> None:
    """All that the set-up can ask for on an arm64 host must be in Debian's index for arm64."""
    wanted = (
        *(*packages.KERNEL, *packages.DOWNLOAD, packages.LIBCLANG, *packages.LLVM),
        *(packages.QEMUS[ARM64], *packages.VM, *packages.VNG, packages.BUSYBOX),
        *(packages.VENV, packages.GDB, *suites.TOOLS),
    )
    for release in ("bookworm", "trixie"):
        suite = apt.Suite(CACHE / f"downloads/arm64-{release}", release, ARM64.debian)
        with step("arm64-index", f"reading the index of Debian's {release} for arm64"):
            suite.apt("apt-get", "update")
            offered = suite.apt("apt-cache", "pkgnames", keep=True).split()
        if missing := {package.apt for package in wanted}.difference(offered):
            raise SetupError(f"{release} for arm64 has no {' '.join(sorted(missing))}")


def prepare_root() -> Path:
    root = CACHE / f"arm64-root-{digest(*PACKAGES)}"
    with locked("arm64-root"):
        if not root.exists():
            with step("arm64-root", "fetching an arm64 root"), whole(root) as part:
                unpack_root(part)
    # virtme-ng's root is read-only, so the shares' mount points must be there already.
    for folder in (ROOT, TARGET, Path.cwd()):
        files.below(root, folder).mkdir(parents=True, exist_ok=True)
    return root


def unpack_root(root: Path) -> None:
    """Only unpacked, never configured: that is enough to link against and to run the tests in."""
    empty = ("dev", "etc", "proc", "root", "run", "sys", "tmp", "var")
    for name in ("usr/bin", "usr/sbin", "usr/lib", *empty):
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
    # Configuring the packages would have made these.
    (root / "usr/bin/awk").symlink_to("mawk")
    (root / "usr/bin/gnuplot").symlink_to("gnuplot-nox")
    (root / "etc/group").symlink_to("../usr/share/base-passwd/group.master")

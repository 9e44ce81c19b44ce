# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Rebuilds the Rust metadata that a distribution's kernel headers (KDIR) lack, from that kernel's
source and config. The result goes into the cache, where later builds find it. On Debian the
source is downloaded; elsewhere, name its tarball or tree with KSRC."""

import re
import shutil
from pathlib import Path

from .. import packages, rust, setup
from ..doctor import Checkup
from ..host import CACHE, SetupError, answer, distribution, dotted, path_variable, read, remove
from ..kbuild import JOBS, Kernel, kbuild, options, require_plain
from ..packages import Package
from ..source import backports, unpack, version_of
from ..steps import CommandError, locked, run, say, step, whole
from . import parser

# Options that only describe the build machine or its keys, and so may differ from the original's.
HARMLESS = re.compile(
    r"MODULE_SIG_(KEY|ALL)|SYSTEM_\w+_KEYS|BUILD_SALT|\w+_VERSION(_TEXT)?|CC_CAN_LINK\w*|OPENSSL_\w+"
)
# Most of the tree is code that no module build reads.
UNUSED = ("Documentation", "drivers", "fs", "net", "sound", "tools/testing", "tools/perf")


def main(arguments: list[str]) -> None:
    parser("make prepare", __doc__).parse_args(arguments)
    checkup = Checkup()
    if checkup.is_suitable and not checkup.metadata:
        setup.prepare(setup.Needs(cargo=False, packages=tools_for(checkup)))
    say(f"{prepare().release} has its Rust metadata: go on with make install")


def tools_for(checkup: Checkup) -> tuple[Package, ...]:
    tools = [*packages.KERNEL, *packages.DOWNLOAD, packages.KMOD]
    tools.append(Package("libssl-dev", "/usr/include/openssl/bio.h", "openssl-devel", "openssl"))
    if packages.has_apt() and not path_variable("KSRC"):
        tools.append(Package("dpkg-dev", "dpkg-source"))
    if "DEBUG_INFO_BTF" in checkup.options:
        tools.append(Package("pahole", fedora="dwarves"))
    if "GENDWARFKSYMS" in checkup.options:
        tools.append(Package("libdw-dev", "/usr/include/dwarf.h", "elfutils-devel", "libelf"))
    if distribution() == "debian" and "source tarball" in checkup.options["RUSTC_VERSION_TEXT"]:
        tools += [Package(name, f"/usr/bin/{name}") for name in ("rustc", "bindgen")]
        tools.append(Package("rust-src", "/usr/src/rustc-*/library"))
    return tuple(tools)


def prepare() -> Checkup:
    """Does the work, with the tools that are there: DKMS calls this too, and can't install any."""
    with locked("prepare"):
        forget_removed_kernels()
        checkup = Checkup()
        if not checkup.metadata:
            bindgen = checkup.check_bindgen() if checkup.is_suitable else None
            if not checkup.rust or not bindgen:
                raise checkup.refusal()
            require_plain(CACHE, "set KXO_CACHE to")
            rust.fetch_library_source(checkup.rust)
            arguments = (*checkup.arguments, f"BINDGEN={bindgen}")
            with step("prepare", f"rebuilding the Rust metadata of {checkup.release}"):
                if not (checkup.prepared / ".kxo-unpacked").exists():
                    fetch_source(checkup)
                rebuild(checkup, Kernel("kdir", checkup.prepared, checkup.rust, arguments))
    checkup = Checkup()
    if checkup.remedies:
        raise checkup.refusal()
    return checkup


def forget_removed_kernels() -> None:
    """Each tree takes half a gigabyte, and DKMS adds one for every kernel upgrade."""
    for ready in CACHE.glob("prepared/*/.kxo-ready"):
        if (headers := read(ready).strip()) and not Path(headers, "Makefile").exists():
            say(f"deleting the metadata for {headers}, which is gone")
            remove(ready.parent)


def fetch_source(checkup: Checkup) -> None:
    ksrc = path_variable("KSRC")
    with whole(checkup.prepared) as tree:
        if ksrc and ksrc.is_dir():
            copy_tree(ksrc, tree)
        elif ksrc:
            unpack(ksrc, tree)
        else:
            download_source(checkup, tree)
        # The module's vermagic comes from the headers, so insmod would not notice another source.
        if version_of(tree) != checkup.version:
            found = dotted(version_of(tree)) or "no source of Linux"
            theirs = ksrc or "its source package"
            raise SetupError(
                f"the kernel is Linux {dotted(checkup.version)}, but {theirs} is {found}"
            )
        remove(tree / ".kxo-ready")
        (tree / ".kxo-unpacked").touch()


def copy_tree(original: Path, copy: Path) -> None:
    """We build and delete in the copy, so no link may lead from it to the user's files."""
    run("cp", "-a", f"{original}/.", copy)
    run("chmod", "-R", "u+w", copy)
    for link in [path for path in copy.rglob("*") if path.is_symlink()]:
        if not link.resolve().is_relative_to(copy):
            link.unlink()
            target = (original / link.relative_to(copy)).resolve()
            if target.exists() and not original.is_relative_to(target):
                run("cp", "-RLp", target, link)


def download_source(checkup: Checkup, tree: Path) -> None:
    """The source of the Debian package that the headers came in."""
    owner = answer("dpkg", "-S", checkup.headers / "Makefile").partition(":")[0]
    if not owner:
        raise SetupError(f"no Debian package owns {checkup.headers}: name its source with KSRC=...")
    revision = answer("dpkg-query", "-Wf", "${Version}", owner)
    name, downloads = f"linux-source-{dotted(checkup.version[:2])}", CACHE / "downloads/prepare"
    remove(downloads)
    downloads.mkdir(parents=True)
    try:
        run("apt-get", "download", f"{name}={revision}", cwd=downloads)
        run("dpkg-deb", "-x", *downloads.glob("*.deb"), downloads)
        unpack(downloads / f"usr/src/{name}.tar.xz", tree)
    except CommandError:
        try:
            backports(downloads).apt("apt-get", "update")
            backports(downloads).apt("apt-get", "source", "--only-source", f"linux={revision}")
        except CommandError:
            raise SetupError(
                f"apt has neither {name} nor the source package of version {revision}. "
                "Upgrade the kernel, or name this one's source with KSRC=..."
            ) from None
        remove(tree)
        (downloads / f"linux-{revision.split('-')[0]}").rename(tree)
    remove(downloads)


def rebuild(checkup: Checkup, kernel: Kernel) -> None:
    shutil.copyfile(checkup.config, kernel.tree / ".config")
    kbuild(kernel, "olddefconfig")
    # A missing tool turns options off, and a module built like that has the wrong struct layouts.
    changed = checkup.options.items() ^ options(kernel.tree / ".config").items()
    if names := sorted({name for name, _ in changed if not HARMLESS.fullmatch(name)}):
        raise SetupError(
            f"this machine's tools, or this source, change the config: {' '.join(names)}"
        )
    kbuild(kernel, JOBS, f"KERNELRELEASE={checkup.release}", "modules_prepare")
    shutil.copyfile(checkup.headers / "Module.symvers", kernel.tree / "Module.symvers")
    # From here on the tree can't be built again, so an interrupted run must start over.
    remove(kernel.tree / ".kxo-unpacked")
    for name in UNUSED:
        remove(kernel.tree / name)
    (kernel.tree / ".kxo-ready").write_text(f"{checkup.headers}\n")

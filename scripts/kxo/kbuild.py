# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Runs Kbuild: takes a kernel and a folder with a Kbuild file, and gives the modules."""

import json
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import cross
from .freshness import by_contents
from .host import BUILD, CACHE, ROOT, SetupError, Word, digest, environment, link, read, remove
from .packages import LIBCLANG_FOLDER
from .rust import Rust
from .steps import locked, patiently, run

JOBS = f"-j{len(os.sched_getaffinity(0))}"


@dataclass(frozen=True)
class Kernel:
    """A kernel that modules can be built for."""

    # fast or debug for the small kernels, and kdir for any other.
    name: str
    tree: Path
    rust: Rust
    # Kbuild's own variables, such as LLVM=1.
    arguments: tuple[str, ...] = ()
    image: Path | None = None

    @property
    def folder(self) -> str:
        """Where its modules go, in build/."""
        return cross.folder(self.name)


def kbuild(kernel: Kernel, *arguments: Word, tree: Path | None = None) -> None:
    """The one place that runs the kernel's make, by default in the kernel's own tree."""
    variables: dict[str, Word] = {}
    if source := kernel.rust.library_source():
        variables["RUST_LIB_SRC"] = source
    if LIBCLANG_FOLDER.is_dir() and kernel.name != "kdir":
        variables["LIBCLANG_PATH"] = LIBCLANG_FOLDER
    make: list[Word] = ["make", "-C", tree or kernel.tree, f"RUSTC={kernel.rust.rustc}"]
    run(*make, *kernel.arguments, *arguments, env=environment(kernel.rust.bin, **variables))


def is_plain(path: Path) -> bool:
    """Kbuild splits paths at white space, and gives some other characters a meaning."""
    return bool(re.fullmatch(r"[A-Za-z0-9_./+@~-]+", str(path)))


def require_plain(path: Path, remedy: str) -> None:
    if not is_plain(path):
        raise SetupError(f"Kbuild can't use the path '{path}': {remedy} a path of plain characters")


def options(config: Path) -> dict[str, str]:
    """A kernel's configuration, without CONFIG_ and without quotes."""
    return dict(re.findall(r'(?m)^CONFIG_(\w+)="?(.*?)"?$', read(config)))


def link_entries(folder: Path, original: Path, but: str = "") -> None:
    """Fills a folder with links to what another holds."""
    folder.mkdir(parents=True, exist_ok=True)
    for entry in original.iterdir():
        if entry.name != but:
            link(folder / entry.name, entry)


def _plain_source(source: Path) -> Path:
    """The same folder under a name that Kbuild can use. Kbuild resolves a link to the folder itself,
    so this is a real one that is full of links. Paths that lead up into the checkout work too."""
    if is_plain(source):
        return source
    require_plain(CACHE, "set KXO_CACHE to")
    original = ROOT if source.is_relative_to(ROOT) else source
    twin = CACHE / "twins" / digest(source)
    for name in source.relative_to(original).parts:
        link_entries(twin, original, but=name)
        twin, original = twin / name, original / name
    link_entries(twin, original)
    return twin


def build_modules(
    kernel: Kernel, source: Path, out: Path, *arguments: Word, rustflags: str = ""
) -> None:
    """Builds the modules of `source` into `out`, with debug information for gdb."""
    source, real_out = _plain_source(source.resolve()), out
    if not is_plain(out):
        real_out = CACHE / "twins" / f"{digest(out)}.out"
        link(out, real_out)
    with locked(f"module-{digest(out)}"):
        # Another kernel's files may well be older than our objects.
        stamp, built_for = real_out / ".kernel", f"{kernel.tree} {source}\n"
        real_out.mkdir(parents=True, exist_ok=True)
        if read(stamp) != built_for:
            # The folder itself stays, since an open VM may have mounted it.
            for entry in real_out.iterdir():
                remove(entry)
            stamp.write_text(built_for)
        places = (f"M={source}", f"MO={real_out}", f"KRUSTFLAGS=-Cdebuginfo=2 {rustflags}")
        with by_contents(real_out, kernel.tree):
            kbuild(kernel, "-s", JOBS, *places, *arguments, "modules")
        # Kbuild leaves a module that its file no longer names.
        named = [real_out / name for name in read(real_out / "modules.order").split()]
        for module in real_out.glob("*.ko"):
            if module.with_suffix(".o") not in named:
                module.unlink()


def build_kxo(kernel: Kernel) -> Path:
    """Gives kxo.ko."""
    with patiently("building the module"):
        build_modules(kernel, ROOT, BUILD / kernel.folder)
    return BUILD / kernel.folder / "kxo.ko"


def rust_project(kernel: Kernel, roots: list[Path]) -> dict[str, Any]:
    """What rust-project.json must hold for the crates with these root files."""
    # The kernel finds a crate only if a Kbuild file lies beside its root, so it is shown a stand-in.
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        Path(folder, "Kbuild").write_text("obj-m := stand_in.o\n")
        Path(folder, "stand_in.rs").touch()
        kbuild(kernel, "-s", f"M={folder}", "rust-analyzer")
        project: dict[str, Any] = json.loads(Path(folder, "rust-project.json").read_text())
    stand_in = project["crates"].pop()
    for root in roots:
        project["crates"].append(stand_in | {"display_name": root.stem, "root_module": str(root)})
    return project

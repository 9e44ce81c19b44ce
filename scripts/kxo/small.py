# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The small kernels that the VM boots: takes a flavour, and gives that kernel, built once."""

import os
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import cargo, packages, rust
from .host import CACHE, ROOT, SetupError, answer, digest, dotted, read
from .kbuild import JOBS, Kernel, kbuild, options, require_plain
from .packages import Package
from .source import Source, version_of
from .steps import locked, step, together


@dataclass(frozen=True)
class Flavour:
    fragments: tuple[str, ...]
    # For the announcement and the line of progress.
    core_minutes: int
    objects: int
    # KASAN works with Rust only under clang, which also builds for arm64.
    clang: bool = True
    architecture: str = "x86"
    image: str = "bzImage"


FLAVOURS = {
    "fast": Flavour(("common", "x86"), 15, 1150, clang=False),
    "debug": Flavour(("common", "x86", "debug"), 22, 1200),
    "arm64": Flavour(("common", "arm64"), 18, 950, architecture="arm64", image="Image"),
}


class SmallKernel:
    def __init__(self, name: str) -> None:
        require_plain(CACHE, "set KXO_CACHE to")
        self.name, self.flavour, self.source = name, FLAVOURS[name], Source.wanted()
        require_plain(self.source.tree, "move the tree to")
        self.compiler = f"clang{packages.llvm_suffix()}" if self.flavour.clang else "gcc"
        texts = (read(ROOT / f"scripts/kernel/{name}.config") for name in self.flavour.fragments)
        self.wanted = re.findall(r"(?m)^CONFIG_.*", "".join(texts))

    def _tools(self) -> dict[str, str]:
        """Each tool's version, under the name that a kernel's configuration has for it."""
        compiler = rust.find()
        return {
            "RUSTC_VERSION_TEXT": compiler.version_text if compiler else "",
            "CC_VERSION_TEXT": answer(self.compiler, "--version").split("\n")[0],
            "BINDGEN_VERSION_TEXT": next(iter(rust.bindgens()), ""),
        }

    def _tree(self) -> Path:
        """A kernel is kept under a name that all its inputs go into."""
        compiler, (_, *others) = rust.find(), self._tools().values()
        rustc = answer(compiler.rustc, "-vV") if compiler else ""
        key = digest(*sorted(self.wanted), self.source.tree, rustc, *others)
        return CACHE / f"kernels/{self.name}-{dotted(version_of(self.source.tree))}-{key}"

    def is_built(self) -> bool:
        return (self._tree() / ".kxo-ready").exists()

    def needed_packages(self) -> list[Package]:
        needed = [*packages.KERNEL, packages.LIBCLANG]
        needed += packages.LLVM if self.flavour.clang else ()
        return needed + list(() if self.source.tree.exists() else packages.DOWNLOAD)

    def announcement(self) -> str:
        """What a build has ahead of it, and why it is needed."""
        cores = len(os.sched_getaffinity(0))
        fetch = (
            "" if self.source.tree.exists() or self.source.ksrc else "download Linux (160 MB) and "
        )
        minutes = 1 + self.flavour.core_minutes // cores
        cost = f"about {minutes} minutes on your {cores} cores, and up to 3 GB in {CACHE}"
        return f"{fetch}build the {self.name} kernel, {self._reason()}.\n       That takes {cost}"

    def _reason(self) -> str:
        if self._tree().exists():
            return "from where an earlier run stopped"
        pattern = f"kernels/{self.name}-{dotted(version_of(self.source.tree))}-*/.kxo-ready"
        newest = max(CACHE.glob(pattern), key=os.path.getmtime, default=None)
        if not newest:
            return "which is needed once"
        then = options(newest.with_name(".config"))
        for name, now in self._tools().items():
            if then.get(name) != now:
                return f"again: the last was built by {then.get(name)}, and this is {now or 'gone'}"
        return "again: its configuration or its source has changed"

    def build(self) -> Kernel:
        library = partial(rust.fetch_library_source, rust.chosen())
        together(self.source.fetch, cargo.install_bindgen, library)
        tree, flavour = self._tree(), self.flavour
        arguments = [
            f"ARCH={flavour.architecture}",
            f"BINDGEN={next(iter(rust.bindgens().values()))}",
        ]
        arguments += [f"LLVM={packages.llvm_suffix() or 1}"] if flavour.clang else []
        image = tree / f"arch/{flavour.architecture}/boot/{flavour.image}"
        kernel = Kernel(self.name, tree, rust.chosen(), tuple(arguments), image)
        with locked(tree.name):
            if not (tree / ".kxo-ready").exists():
                with step(
                    f"kernel-{self.name}", f"building the {self.name} kernel", self._progress
                ):
                    self.configure(kernel)
                    kbuild(
                        kernel, f"O={tree}", JOBS, flavour.image, "modules", tree=self.source.tree
                    )
                (tree / ".kxo-ready").touch()
        return kernel

    def configure(self, kernel: Kernel) -> None:
        kernel.tree.mkdir(parents=True, exist_ok=True)
        wanted, out = kernel.tree / "wanted.config", f"O={kernel.tree}"
        wanted.write_text("\n".join(self.wanted) + "\n")
        kbuild(kernel, out, f"KCONFIG_ALLCONFIG={wanted}", "allnoconfig", tree=self.source.tree)
        got = options(kernel.tree / ".config")
        if "RUST_IS_AVAILABLE" not in got:
            kbuild(kernel, out, "rustavailable", tree=self.source.tree)
        # Kconfig drops an option in silence when something that it depends on is missing. One that
        # this series doesn't have at all is no loss.
        dropped = [name for name, value in options(wanted).items() if got.get(name) != value]
        search = ("grep", "-rlxE", "--include=Kconfig*")
        if lost := [n for n in dropped if answer(*search, f"(menu)?config {n}", self.source.tree)]:
            raise SetupError(f"Kconfig dropped {' '.join(lost)}")

    def _progress(self, log: Path) -> str:
        compiled = len(re.findall(r"(?m)^ +(CC|AS) ", read(log)))
        # Kbuild starts on the C files only when the Rust crates are done.
        if compiled < 30:
            return "the kernel: Rust's core library, the bindings and the kernel crate"
        return f"the kernel's C files: {min(99, compiled * 100 // self.flavour.objects)}%"

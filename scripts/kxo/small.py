# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The small kernels that the VM boots: takes a flavour, and gives that kernel, built once."""

import os
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import cargo, cross, packages, rust
from .host import CACHE, ROOT, SetupError, answer, digest, dotted, read, remove, version
from .kbuild import JOBS, Kernel, kbuild, options, require_plain
from .packages import Package
from .source import Source, version_of
from .steps import locked, log_of, step, together


@dataclass(frozen=True)
class Flavour:
    fragments: tuple[str, ...]
    # For the announcement and the line of progress.
    core_minutes: int
    objects: int


FLAVOURS = {"fast": Flavour((), 15, 1100), "debug": Flavour(("debug",), 22, 1150)}


class SmallKernel:
    def __init__(self, name: str, extra: Path | None = None) -> None:
        require_plain(CACHE, "set KXO_CACHE to")
        self.name, self.flavour, self.source = name, FLAVOURS[name], Source.wanted()
        require_plain(self.source.tree, "move the tree to")
        self.architecture = cross.guest()
        # KASAN works with Rust only under clang.
        self.clang = name == "debug" or not self.architecture.gcc
        self.compiler = f"clang{packages.llvm_suffix()}" if self.clang else "gcc"
        fragments = ("common", self.architecture.kbuild, *self.flavour.fragments)
        texts = (read(ROOT / f"scripts/kernel/{name}.config") for name in fragments)
        ours = dict(re.findall(r"(?m)^CONFIG_(\w+)=(.*)", "".join(texts)))
        self.users = _users_options(extra) if extra else {}
        self.wanted = [f"CONFIG_{name}={value}" for name, value in (ours | self.users).items()]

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
        needed += packages.LLVM if self.clang else ()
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
        if self.users:
            return "with the options of kernel.config"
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
        tree, architecture = self._tree(), self.architecture
        bindgen = next(iter(rust.bindgens().values()))
        arguments = [f"ARCH={architecture.kbuild}", f"BINDGEN={bindgen}"]
        arguments += [f"LLVM={packages.llvm_suffix() or 1}"] if self.clang else []
        image = tree / architecture.image_path
        kernel = Kernel(self.name, tree, rust.chosen(), tuple(arguments), image)
        with locked(tree.name):
            if not (tree / ".kxo-ready").exists():
                self._compile(kernel)
                (tree / ".kxo-ready").touch()
        return kernel

    def _compile(self, kernel: Kernel) -> None:
        name, targets = f"kernel-{kernel.folder}", (self.architecture.image, "modules")
        try:
            with step(name, f"building the {self.name} kernel", self._progress):
                self.configure(kernel)
                kbuild(kernel, f"O={kernel.tree}", JOBS, *targets, tree=self.source.tree)
        except SetupError:
            # Each release of Rust may change the unstable features that the kernel uses.
            is_new = version(kernel.rust.version_text)[:2] > rust.NEWEST_TESTED
            if is_new and re.search(r"(?m)^error(\[E\d+\])?: ", read(log_of(name))):
                linux, tested = dotted(version_of(self.source.tree)), dotted(rust.NEWEST_TESTED)
                raise SetupError(
                    f"{kernel.rust.version_text} can't build Linux {linux} (see {log_of(name)}). "
                    f"In {ROOT}, run: rustup override set {tested}"
                ) from None
            raise

    def configure(self, kernel: Kernel) -> None:
        kernel.tree.mkdir(parents=True, exist_ok=True)
        wanted, out = kernel.tree / "wanted.config", f"O={kernel.tree}"
        wanted.write_text("\n".join(self.wanted) + "\n")
        kbuild(kernel, out, f"KCONFIG_ALLCONFIG={wanted}", "allnoconfig", tree=self.source.tree)
        got = options(kernel.tree / ".config")
        if "RUST_IS_AVAILABLE" not in got:
            kbuild(kernel, out, "rustavailable", tree=self.source.tree)
        # Kconfig drops an option in silence when something that it depends on is missing. One that
        # this series doesn't have at all is no loss, if it is one of ours.
        dropped = [name for name, value in options(wanted).items() if got.get(name, "n") != value]
        if users := " ".join(f"CONFIG_{name}" for name in dropped if name in self.users):
            why = "It is misspelt, or what it depends on is not set, or another option selects it"
            remove(kernel.tree)
            raise SetupError(f"Kconfig dropped {users}, of kernel.config. {why}")
        search = ("grep", "-rlxE", "--include=Kconfig*")
        if lost := [n for n in dropped if answer(*search, f"(menu)?config {n}", self.source.tree)]:
            raise SetupError(f"Kconfig dropped {' '.join(lost)}")

    def _progress(self, log: Path) -> str:
        text = read(log)
        # Kbuild starts on the C files only when the Rust crates are done.
        if not (start := re.search(r"(?m)^ +CC +init/", text)):
            crates = re.findall(r"(?m)^ +(?:RUSTC|BINDGEN) .*?(?:lib)?(\w+)\.\w+$", text)
            return f"the kernel's Rust crates: {crates[-1]}" if crates else "the kernel's own tools"
        compiled = len(re.findall(r"(?m)^ +(CC|AS) ", text[start.start() :]))
        return f"the kernel's C files: {min(99, compiled * 100 // self.flavour.objects)}%"


def _users_options(file: Path) -> dict[str, str]:
    """Reads lines such as those of a .config. A module is built in, since the VM installs none."""
    wanted = {}
    for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), 1):
        if unset := re.fullmatch(r"(?i)\s*#\s*CONFIG_(\w+)\s+is\s+not\s+set\s*", line):
            wanted[unset[1]] = "n"
        elif found := re.fullmatch(r'(?i)\s*CONFIG_(\w+)\s*=\s*(".*"|[\w-]+)\s*(#.*)?', line):
            name, value = found[1].upper() if found[1].islower() else found[1], found[2]
            wanted[name] = {"y": "y", "m": "y", "n": "n"}.get(value.lower(), value)
        elif line.strip() and not line.lstrip().startswith("#"):
            raise SetupError(f"{file}:{number}: expected CONFIG_NAME=VALUE, not {line.strip()!r}")
    return wanted

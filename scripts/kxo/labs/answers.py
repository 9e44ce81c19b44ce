# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Takes answers to the labs, the user's or our own, and gives their modules."""

import os
import re
import shutil
from pathlib import Path

from .. import cross
from ..host import BUILD, ROOT, SetupError, Word, link, read
from ..kbuild import Kernel, build_modules
from ..steps import locked, patiently, run
from .course import Lab, Sources

SYS = ROOT / "kxo_rs/sys"
# Where our own answers are laid out as the user's are.
COPIES = BUILD / "labs/source"
KBUILD = "# SPDX-License-Identifier: GPL-2.0 OR MIT\n{modules}include $(src)/sys/rules.mk\n"
# What a skeleton holds for its tasks is unused until they are done.
UNFINISHED = "-Adead-code -Aunused-imports -Aunused-variables -Aunused-mut"
# A module of our own, against which a lab's checks measure the answer.
COMPARISON = "comparison"


def build_users(kernel: Kernel, lab: Lab) -> Path:
    module = _out(kernel, lab.folder.name) / "kxolab.ko"
    with patiently("building the lab"):
        build_modules(kernel, lab.users_folder, module.parent, rustflags=UNFINISHED)
        _build_programs(kernel, lab, module.parent)
    if not module.exists():
        raise SetupError(f"{lab.users_folder}/Kbuild makes no kxolab.ko. Delete it for a new one")
    return module


def lacks_module_macro(kernel: Kernel, lab: Lab) -> bool:
    """After a build has failed. `module!` is what puts a licence into the object."""
    compiled = _out(kernel, lab.folder.name) / "lab.o"
    return compiled.exists() and b"license=" not in compiled.read_bytes()


def _out(kernel: Kernel, name: str) -> Path:
    return BUILD / "labs" / kernel.folder / name


def build_ours(
    kernel: Kernel,
    name: str,
    answers: list[tuple[Lab, Sources]],
    *arguments: Word,
    rustflags: str = UNFINISHED,
) -> list[Path]:
    """Builds all the answers in one run of Kbuild, which shares much of the work among them."""
    folder, out = COPIES / name, _out(kernel, name)
    # One run of Kbuild can't make two modules of the same name.
    names = [f"kxolab_{index}" for index in range(len(answers))] if answers[1:] else ["kxolab"]
    with locked(f"labs-{name}"), patiently("building the labs' modules"):
        modules = {}
        for module, (_, sources) in zip(names, answers, strict=True):
            _write(folder / module, sources)
            modules[module] = f"{module}/", sources
        _write(folder, {"Kbuild": kbuild_file(modules)})
        build_modules(kernel, folder, out, *arguments, rustflags=rustflags)
        for lab in dict.fromkeys(lab for lab, _ in answers):
            if name != COMPARISON:
                _build_programs(kernel, lab, out)
    return [out / f"{module}.ko" for module in names]


def kbuild_file(modules: dict[str, tuple[str, Sources]]) -> str:
    """Takes each module's name, its folder and its sources."""
    return KBUILD.format(modules="".join(_rule(name, *rest) for name, rest in modules.items()))


def _rule(module: str, folder: str, sources: Sources) -> str:
    objects = [f"{folder}lab.o"]
    objects += [f"{folder}helpers.o"] if "helpers.c" in sources else []
    objects += ["sys/helpers.o"] if re.search(r"mod\s+sys\s*;", sources["lab.rs"]) else []
    return f"obj-m += {module}.o\n{module}-y := {' '.join(objects)}\n"


def _write(folder: Path, sources: Sources) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in sources.items():
        # A file that is written again would be compiled again.
        if read(folder / name) != text:
            (folder / name).write_text(text)
    link_sys(folder)


def link_sys(folder: Path) -> None:
    # A relative link survives a move of the checkout.
    link(folder / "sys", Path(os.path.relpath(SYS, folder.resolve())))


def _build_programs(kernel: Kernel, lab: Lab, out: Path) -> None:
    """Any C file but helpers.c is a program that the checks run, and comparison.rs is a module."""
    if comparison := read(lab.folder / f"{COMPARISON}.rs"):
        (module,) = build_ours(kernel, COMPARISON, [(lab, {"lab.rs": comparison})])
        shutil.copyfile(module, out / COMPARISON)
    for source in lab.folder.glob("*.c"):
        if source.name != "helpers.c":
            run(*cross.c_compiler(), "-O2", "-Wall", "-o", out / source.stem, source)

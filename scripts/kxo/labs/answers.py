# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Takes answers to the labs, the user's or our own, and gives their modules."""

import os
from pathlib import Path

from ..host import BUILD, ROOT, SetupError, Word, link, read
from ..kbuild import Kernel, build_modules
from ..steps import locked, patiently, run, whole
from .course import Lab, Sources

SYS = ROOT / "kxo_rs/sys"
# Where our own answers are laid out as the user's are.
COPIES = BUILD / "labs/source"
KBUILD = "# SPDX-License-Identifier: GPL-2.0 OR MIT\n{modules}include $(src)/sys/rules.mk\n"
# What a skeleton holds for its tasks is unused until they are done.
UNFINISHED = "-Adead-code -Aunused-imports -Aunused-variables -Aunused-mut"


def start(lab: Lab) -> None:
    """Writes the skeleton into the user's folder, which must not exist."""
    sources = lab.skeleton()
    with whole(lab.users_folder) as folder:
        _write(folder, sources | {"Kbuild": KBUILD.format(modules=_rule("kxolab", "", sources))})


def build_users(kernel: Kernel, lab: Lab) -> Path:
    folder, out = lab.users_folder, BUILD / "labs" / kernel.name / lab.folder.name
    for name in ("lab.rs", "Kbuild"):
        if not (folder / name).is_file():
            raise SetupError(f"{folder} has no {name}. For a new skeleton, move that folder away")
    with patiently("building the lab"):
        build_modules(kernel, folder, out, rustflags=UNFINISHED)
        _build_programs(lab, out)
    return out / "kxolab.ko"


def build_ours(
    kernel: Kernel,
    name: str,
    answers: list[tuple[Lab, Sources]],
    *arguments: Word,
    rustflags: str = UNFINISHED,
) -> list[Path]:
    """Builds all the answers in one run of Kbuild, which shares much of the work among them."""
    folder, out = COPIES / name, BUILD / "labs" / kernel.name / name
    # One run of Kbuild can't make two modules of the same name.
    names = [f"kxolab_{index}" for index in range(len(answers))] if answers[1:] else ["kxolab"]
    with locked(f"labs-{name}"), patiently("building the labs' modules"):
        rules = ""
        for module, (_, sources) in zip(names, answers, strict=True):
            _write(folder / module, sources)
            rules += _rule(module, f"{module}/", sources)
        _write(folder, {"Kbuild": KBUILD.format(modules=rules)})
        build_modules(kernel, folder, out, *arguments, rustflags=rustflags)
        for lab in dict.fromkeys(lab for lab, _ in answers):
            _build_programs(lab, out)
    return [out / f"{module}.ko" for module in names]


def _rule(module: str, folder: str, sources: Sources) -> str:
    objects = [f"{folder}lab.o"]
    objects += [f"{folder}helpers.o"] if "helpers.c" in sources else []
    objects += ["sys/helpers.o"] if "mod sys;" in sources["lab.rs"] else []
    return f"obj-m += {module}.o\n{module}-y := {' '.join(objects)}\n"


def _write(folder: Path, sources: Sources) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in sources.items():
        # Make goes by dates, so a file that hasn't changed is left alone.
        if read(folder / name) != text:
            (folder / name).write_text(text)
    # A relative link survives a move of the checkout.
    link(folder / "sys", Path(os.path.relpath(SYS, folder.resolve())))


def _build_programs(lab: Lab, out: Path) -> None:
    """Any C file but helpers.c is a program that the checks run."""
    for source in lab.folder.glob("*.c"):
        if source.name != "helpers.c":
            run("cc", "-O2", "-Wall", "-o", out / source.stem, source)

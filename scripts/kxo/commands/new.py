# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Makes a working driver in the folder DIR, which must not exist or be empty. The driver is named
after the folder, with `_` for each `-`."""

import re
import shlex
import shutil
from pathlib import Path

from ..host import ROOT, SYSTEM, SetupError, path_variable
from ..steps import say
from . import parser

TEMPLATE = ROOT / "labs/template"
FILES = (".gitignore", "Kbuild", "Makefile", "README.md", "mydrv_main.rs", "tests/test_driver.py")
PLACEHOLDER = "mydrv"
# The kernel's MODULE_NAME_LEN, less the NUL.
LONGEST_NAME = 55


def main(arguments: list[str]) -> None:
    parser("make new DIR=...", __doc__).parse_args(arguments)
    folder = path_variable("DIR")
    if not folder:
        raise SetupError("say where the driver is to go, as in: make new DIR=~/mydrv")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SetupError(f"{folder} exists, and is not an empty folder")
    name = module_name(folder)

    shutil.copytree(TEMPLATE / "sys", folder / "sys", ignore=shutil.ignore_patterns("kunit.rs"))
    (folder / "tests").mkdir()
    for file in FILES:
        text = (TEMPLATE / file).read_text().replace(PLACEHOLDER, name)
        text = text.replace("KXO ?= ../..", f"KXO ?= {for_make(ROOT)}")
        (folder / file.replace(PLACEHOLDER, name)).write_text(text)
    say(f"made the driver {name}. Next: cd {shlex.quote(str(folder))} && make run")


def module_name(folder: Path) -> str:
    # The kernel itself takes the two characters for the same in a module's name.
    name = folder.name.replace("-", "_")
    refusal = f"the driver would be named {folder.name!r}, after its folder, but"
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        rule = "begins with a letter, and has only ASCII letters, digits, _ and -"
        raise SetupError(f"{refusal} a module's name {rule}")
    if len(name) > LONGEST_NAME:
        raise SetupError(f"{refusal} a module's name has at most {LONGEST_NAME} characters")
    for place in ("dev", "sys/class", "sys/module"):
        if (SYSTEM / place / name).exists():
            raise SetupError(f"{refusal} Linux uses that name already, for /{place}/{name}")
    return name


def for_make(path: Path) -> str:
    return str(path).replace("$", "$$").replace("#", r"\#")

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Builds your answer to lab N, loads it in a VM and checks it. The first run writes the skeleton
into my-labs/. Without N, lists the labs. labs/README.md has the rest."""

from pathlib import Path

from ..host import ROOT, SetupError
from ..kbuild import Kernel
from ..labs import answers, course, judge
from ..labs.course import Lab
from ..steps import CommandError, say
from ..vm.boot import Options, boot
from ..vm.machine import SHELL
from . import parser


def main(arguments: list[str]) -> int:
    line = parser("make lab", __doc__)
    line.add_argument("lab", metavar="N", nargs="?", default="")
    line.add_argument("--solution", action="store_true", help="SOLUTION=1: take our answer")
    line.add_argument("--debug", action="store_true", help="DEBUG=1: use the debug kernel")
    line.add_argument("--shell", action="store_true", help="TRY=1: open a shell, and check nothing")
    wishes = line.parse_args(arguments)
    if not wishes.lab:
        if wishes.solution or wishes.debug or wishes.shell:
            raise SetupError("say which lab, as in: make lab N=1", 2)
        show_list()
        return 0

    lab = course.find(wishes.lab)
    where = f"{short(lab.users_folder)}/lab.rs"
    if not wishes.solution and not lab.users_folder.exists():
        answers.start(lab)
        say(f"wrote {where}. Its tasks are in {short(lab.page)}")
    kernel = judge.prepare(wishes.debug)
    try:
        if wishes.solution:
            where = short(lab.folder / "solution.rs")
            name = f"{lab.folder.name}-solution"
            (module,) = answers.build_ours(kernel, name, [(lab, lab.solution())])
        else:
            module = answers.build_users(kernel, lab)
    except CommandError:
        print(f"FAILED  {where} doesn't build. Start with the first error above.")
        return 1
    if wishes.shell:
        return open_shell(kernel, module)

    if not passes(kernel, lab, module):
        print(f"\nLab {lab.number} is not passed yet. Edit {where}; {short(lab.page)} has hints.")
        return 1
    if wishes.solution:
        print(f"\nThe solution of lab {lab.number} passes.")
        return 0
    pass_mark(lab).touch()
    following = [other for other in course.labs() if other.number > lab.number]
    onward = f"make lab N={following[0].number}" if following else "Documentation/tour.md"
    print(f"\nLab {lab.number} is passed. Compare with {short(lab.folder)}/solution.rs.")
    print(f"Next: {onward}")
    return 0


def passes(kernel: Kernel, lab: Lab, module: Path) -> bool:
    with judge.Judge(kernel) as vm:
        verdict = vm.check(lab, module)
        print(verdict.text, end="", flush=True)
        if kernel.name != "debug" or not vm.has_vm():
            return verdict.passed
        leaks = vm.check_for_leaks()
        print(leaks.text, end="")
        return verdict.passed and leaks.passed


def open_shell(kernel: Kernel, module: Path) -> int:
    options = Options(variables={"KXO_KO": str(module)}, path=(module.parent,))
    with boot(kernel, options) as machine:
        say('try: insmod "$KXO_KO"; dmesg | tail; rmmod kxolab. Ctrl-D leaves.')
        return machine.interact(SHELL)


def show_list() -> None:
    for lab in course.labs():
        state = "started" if lab.users_folder.exists() else ""
        print(f"{lab.number}  {'passed' if pass_mark(lab).exists() else state:7}  {lab.title()}")
    if left := [lab for lab in course.labs() if not pass_mark(lab).exists()]:
        print(f"\nRead {short(left[0].page)}, and run: make lab N={left[0].number}")


def pass_mark(lab: Lab) -> Path:
    return lab.users_folder / ".passed"


def short(path: Path) -> str:
    return str(path.relative_to(ROOT))

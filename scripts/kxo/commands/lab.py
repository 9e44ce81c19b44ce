# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Builds your answer to lab N, loads it in a VM and checks it. The first run writes the skeleton
into my-labs/. Without N, lists the labs. labs/README.md has the rest."""

import argparse
import contextlib
import json
import re
import sys
from pathlib import Path

from .. import setup, venvs
from ..host import SetupError, read
from ..kbuild import Kernel
from ..labs import answers, checker, course, folder
from ..labs.checker import Checker, Verdict
from ..labs.course import Lab
from ..labs.folder import short
from ..steps import CommandError, run, say
from ..vm.boot import Options
from ..vm.machine import SHELL
from . import parser

OPTIONS = {
    "solution": "take our answer",
    "debug": "use the debug kernel",
    "try": "open a shell, and check nothing",
    "watch": "check again whenever the answer is saved",
    "reset": "move the answer aside, and write a new skeleton",
    "all": "check every lab that is started",
    "json": "with ALL=1, print one object a line for every lab, and nothing else",
}
CLASHES = {
    "all": ("solution", "try", "watch", "reset"),
    "reset": ("solution", "try"),
    "watch": ("solution", "try"),
}
# For watchfiles. It ends when something in the folder changes, and every second besides, since a
# change just before its start would go unseen.
WAIT_FOR_CHANGE = """import sys, watchfiles
next(watchfiles.watch(sys.argv[1], rust_timeout=2000, yield_on_timeout=True))"""


def main(arguments: list[str]) -> int:
    wishes = parse(arguments)
    if wishes.all:
        return check_all(wishes.debug, wishes.json)
    if not wishes.lab:
        show_list()
        return 0

    lab = course.find(wishes.lab)
    if wishes.reset:
        folder.reset(lab)
        if not wishes.watch:
            return 0
    if not wishes.solution:
        folder.complete(lab)
    if wishes.watch:
        setup.prepare(setup.Needs(cargo=False, venvs=(venvs.WATCH,)))
    kernel = checker.prepare(wishes.debug)
    if getattr(wishes, "try"):
        return open_shell(kernel, lab, wishes.solution)
    if wishes.solution:
        return check_solution(kernel, lab)
    while True:
        answer = folder.fingerprint(lab)
        status = check_one(kernel, lab)
        if not wishes.watch:
            return status
        say(f"waiting for you to save {short(lab.users_folder)}/lab.rs. Ctrl-C ends this")
        wait_for_change(lab, answer)


def parse(arguments: list[str]) -> argparse.Namespace:
    line = parser("make lab", __doc__)
    line.add_argument("lab", metavar="N", nargs="?", default="")
    for name, effect in OPTIONS.items():
        line.add_argument(f"--{name}", action="store_true", help=f"{name.upper()}=1: {effect}")
    wishes = line.parse_args(arguments)
    given = [name for name in OPTIONS if getattr(wishes, name)]
    for name in given:
        for other in set(given).intersection(CLASHES.get(name, ())):
            raise SetupError(f"{name.upper()}=1 and {other.upper()}=1 don't go together", 2)
    if wishes.json and not wishes.all:
        raise SetupError("JSON=1 goes with ALL=1", 2)
    if wishes.all and wishes.lab:
        raise SetupError("give N or ALL=1, not both", 2)
    if given and not wishes.all and not wishes.lab:
        raise SetupError("say which lab, as in: make lab N=1", 2)
    return wishes


def wait_for_change(lab: Lab, answer: str) -> None:
    while True:
        # An editor may save by removing the file and making a new one.
        with contextlib.suppress(FileNotFoundError):
            if folder.is_started(lab) and folder.fingerprint(lab) != answer:
                return
        run(venvs.WATCH.program("python"), "-c", WAIT_FOR_CHANGE, lab.users_folder.parent)


def build_solution(kernel: Kernel, lab: Lab) -> Path:
    return answers.build_ours(kernel, f"{lab.folder.name}-solution", [(lab, lab.solution())])[0]


def build_answer(kernel: Kernel, lab: Lab) -> Path | Verdict:
    """The module, or else the verdict that there is none."""
    folder.complete(lab)
    try:
        return answers.build_users(kernel, lab)
    except CommandError:
        advice = "Start with the first error above."
        if answers.lacks_module_macro(kernel, lab):
            advice = (
                "It has no `module!`, which gives a module its name, its licence and its `init`."
            )
        where = short(lab.users_folder / "lab.rs")
        return Verdict(False, f"FAILED  it builds\n{where} doesn't build. {advice}\n")


def verdict_on(vm: Checker, kernel: Kernel, lab: Lab, module: Path | Verdict) -> Verdict:
    if isinstance(module, Verdict):
        return module
    verdict = vm.check(lab, module)
    if kernel.name != "debug" or not vm.has_vm():
        return verdict
    leaks = vm.check_for_leaks()
    return Verdict(verdict.passed and leaks.passed, verdict.text + leaks.text)


def check_solution(kernel: Kernel, lab: Lab) -> int:
    with Checker(kernel) as vm:
        verdict = verdict_on(vm, kernel, lab, build_solution(kernel, lab))
    print(
        f"{verdict.text}\nThe solution of lab {lab.number} {'passes' if verdict.passed else 'fails'}."
    )
    return int(not verdict.passed)


def check_one(kernel: Kernel, lab: Lab) -> int:
    answer, where = folder.fingerprint(lab), short(lab.users_folder / "lab.rs")
    with Checker(kernel) as vm:
        verdict = verdict_on(vm, kernel, lab, build_answer(kernel, lab))
    print(verdict.text, flush=True)
    if folder.fingerprint(lab) != answer:
        print(
            f"{where} has changed since this run began, so the verdict doesn't count.", flush=True
        )
        return 1
    folder.record(lab, answer, kernel.name, verdict.passed)
    if not verdict.passed:
        print(note_on_name(lab), end="")
        print(f"Lab {lab.number} is not passed yet. Edit {where}; {short(lab.page)} has hints.")
    else:
        print(
            f"Lab {lab.number} is {folder.state(lab)}. Compare with {short(lab.folder)}/solution.rs."
        )
        if folder.state(lab) == "passed":
            print(
                "With DEBUG=1, the debug kernel also looks for uses after free, lock orders and leaks."
            )
        following = [other for other in course.labs() if other.number > lab.number]
        print(
            f"Next: {f'make lab N={following[0].number}' if following else 'Documentation/tour.md'}"
        )
    sys.stdout.flush()
    return int(not verdict.passed)


def note_on_name(lab: Lab) -> str:
    """The checks can't see this cause. It only explains a failure, and never makes one."""
    macro = r'(?m)^[\w:]*module\w*! *[{(][^}]*?\bname: *"(\w*)"'
    name = re.search(macro, read(lab.users_folder / "lab.rs"))
    if not name or name[1] == "kxolab":
        return ""
    return f'First, `module!` has the name "{name[1]}", and the checks look for "kxolab".\n'


def check_all(debug: bool, as_json: bool) -> int:
    started = list(filter(folder.is_started, course.labs()))
    verdicts = check_each(checker.prepare(debug), started) if started else {}
    for lab in course.labs():
        verdict = verdicts.get(lab)
        check = verdict.failed_check() if verdict else None
        if as_json:
            state = "not started" if not verdict else "passed" if verdict.passed else "failed"
            name = lab.folder.name.partition("-")[2]
            print(json.dumps({"lab": lab.number, "name": name, "state": state, "check": check}))
        else:
            print(
                f"{lab.number:2}  {f'FAILED  {check}' if check else folder.state(lab) or 'not started'}"
            )
    return int(not all(verdict.passed for verdict in verdicts.values()))


def check_each(kernel: Kernel, labs: list[Lab]) -> dict[Lab, Verdict]:
    built, verdicts = {}, {}
    for lab in labs:
        folder.complete(lab)
        built[lab] = folder.fingerprint(lab), build_answer(kernel, lab)
    with Checker(kernel) as vm:
        for lab, (answer, module) in built.items():
            say(f"checking lab {lab.number}")
            verdict = verdict_on(vm, kernel, lab, module)
            if folder.fingerprint(lab) != answer:
                verdict = Verdict(False, "FAILED  the answer stays the same while it is checked\n")
            folder.record(lab, answer, kernel.name, verdict.passed)
            verdicts[lab] = verdict
            # What a wrong answer has left behind must not count against the next lab.
            if not verdict.passed:
                vm.shut_down()
    return verdicts


def open_shell(kernel: Kernel, lab: Lab, solution: bool) -> int:
    module = build_solution(kernel, lab) if solution else build_answer(kernel, lab)
    if isinstance(module, Verdict):
        print(module.text, end="")
        return 1
    variables = {"KXO_KO": str(module)}
    options = Options(
        modules=module.parent, devices=lab.devices(), variables=variables, path=(module.parent,)
    )
    with checker.boot_lab(kernel, options) as machine:
        say('try: insmod "$KXO_KO"; dmesg | tail; rmmod kxolab. Ctrl-D leaves.')
        return machine.interact(SHELL)


def show_list() -> None:
    states = {lab: folder.state(lab) for lab in course.labs()}
    width = max(map(len, states.values()))
    for lab, state in states.items():
        print(f"{lab.number:<2} {state:{width}}  {lab.title()}")
    if left := [lab for lab, state in states.items() if not state.startswith("passed")]:
        print(f"\nRead {short(left[0].page)}, and run: make lab N={left[0].number}")

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Takes a lab's module, and gives the verdict of its checks, which labs/checker/ runs in the VM."""

import contextlib
import functools
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from .. import cargo, setup
from ..host import SetupError
from ..kbuild import Kernel
from ..steps import patiently
from ..vm.boot import Options, boot
from ..vm.console import demangled, printable
from ..vm.machine import TIMED_OUT, VM_FAILED, Machine
from .course import Lab

# The checker's exit statuses. With the last, the kernel is unfit for another module.
PASSED, FAILED, FAILED_BADLY = 0, 1, 2
# The checker finds most hangs itself, much sooner. This is for a kernel in which it can't run.
SECONDS = {"fast": 35, "debug": 240}
REPORT_LINES = 50
# kmemleak ignores objects younger than five seconds, and reports one at its second sighting.
FIND_LEAKS = "sleep 6; cd /sys/kernel/debug; echo scan >kmemleak; echo scan >kmemleak; cat kmemleak"


@functools.cache
def checker() -> Path:
    with patiently("building the checks"):
        return cargo.build("build", "--release", "-p", "kxo-lab-checks")["lab-checks"]


def prepare(debug: bool) -> Kernel:
    """The labs always use a small kernel, since the checks need what it is configured to report."""
    return setup.prepare_small("debug" if debug else "fast", setup.Needs(vm=True, beside=checker))


@dataclass(frozen=True)
class Verdict:
    passed: bool
    text: str


class Judge(contextlib.ExitStack):
    """Boots a VM when it needs one, and keeps it until a module does it harm."""

    def __init__(self, kernel: Kernel, patience: int = 1) -> None:
        super().__init__()
        self._kernel = kernel
        self._seconds = SECONDS[kernel.name] * patience
        self._machine: Machine | None = None

    def check(self, lab: Lab, module: Path) -> Verdict:
        result = self._vm().run([checker(), str(lab.number), module], self._seconds)
        if result.status not in (PASSED, FAILED):
            self.close()
            self._machine = None

        lines = printable(result.output.encode()).splitlines()
        running = [line.removeprefix("running ") for line in lines if line.startswith("running ")]
        text = demangled("".join(f"{line}\n" for line in lines if not line.startswith("running ")))
        if result.status in (TIMED_OUT, VM_FAILED):
            name = running[-1] if running else "the first check"
            text += "After that:\n" if f"FAILED  {name}" in text else f"FAILED  {name}\n"
            text += _stopped(result.status, self._seconds)
        elif result.status not in (PASSED, FAILED, FAILED_BADLY):
            raise SetupError(f"the checker ended with status {result.status}:\n{text}")
        if result.status != PASSED and result.reports:
            text += _quoted("The kernel said", result.reports)
        # Where many answers are built together, each module's name has a number.
        return Verdict(result.status == PASSED, re.sub(r"\[kxolab_\d+\]", "[kxolab]", text))

    def has_vm(self) -> bool:
        return self._machine is not None

    def check_for_leaks(self) -> Verdict:
        """On the debug kernel, for all the modules that this VM has had."""
        result = self._vm().run(["sh", "-ec", FIND_LEAKS], self._seconds)
        name = "kmemleak finds no lost memory\n"
        if result.status == 0 and not result.output:
            return Verdict(True, f"ok      {name}")
        return Verdict(False, f"FAILED  {name}" + _quoted("It said", demangled(result.output)))

    def _vm(self) -> Machine:
        self._machine = self._machine or self.enter_context(boot(self._kernel, Options()))
        return self._machine


def _stopped(status: int, seconds: int) -> str:
    if status == TIMED_OUT:
        got = f"the VM gave no verdict in {seconds} seconds"
        advice = "a spinlock that is taken twice, or a loop in an interrupt"
    else:
        got = "the kernel crashed"
        advice = "its report below: the line that a panic names, or else the backtrace"
    return f"    expected  that the kernel runs on\n    got       {got}\n    look at   {advice}\n"


def _quoted(heading: str, report: str) -> str:
    """The start of a report. What follows is mostly a consequence of that."""
    lines = report.splitlines()
    shown = lines[:REPORT_LINES] + ["..."] * (len(lines) > REPORT_LINES)
    return f"\n{heading}:\n" + textwrap.indent("\n".join(shown), "    ") + "\n"

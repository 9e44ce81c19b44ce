# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Takes a lab's module, and gives the verdict of its checks, which labs/checker/ runs in the VM."""

import contextlib
import functools
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from .. import cargo, setup
from ..host import SetupError
from ..kbuild import Kernel
from ..steps import patiently
from ..vm.boot import Options, OwnMachine, boot
from ..vm.console import printable
from ..vm.machine import TIMED_OUT, VM_FAILED, Result
from ..vm.protocol import Kind
from . import bounds
from .course import Lab

# The checker's exit statuses. With the last, the module can't be unloaded.
PASSED, FAILED, FAILED_BADLY = 0, 1, 2
# For one check. The checker finds most hangs itself. This is for a kernel in which it can't run.
SECONDS = {"fast": 35, "debug": 120}
REPORT_LINES = 50
# What an answer chooses to log is no complaint of the kernel's, whatever its level.
OWN_MESSAGES = "kxolab"
# labs/checker/host.rs asks this after each check.
QUESTION = "has the kernel complained?\n"

# All that the checks listen to.
TRACEPOINTS = (
    "dma:dma_alloc,dma:dma_free,kmem:kfree,kmem:kmalloc,kmem:kmem_cache_alloc,"
    "sched:sched_kthread_stop,sched:sched_process_free,sched:sched_waking,"
    "timer:hrtimer_expire_entry,timer:timer_start,"
    "workqueue:workqueue_execute_start,workqueue:workqueue_queue_work"
)
# A tracepoint's first two listeners each patch its code, as does recording the names of tasks. QEMU
# before 8.1 can crash the guest if the other CPU is running that code. So each tracepoint gets two
# idle listeners early in the boot, while there is only one CPU.
TRACING = "trace_options=norecord-cmd " + " ".join(
    f"trace_instance=idle-{number}^traceoff,{TRACEPOINTS}" for number in (1, 2)
)
# The labs' devices are meant to share a line, but an arm64 kernel always has MSI. This affects only
# the drivers that bind later, so the VM's own devices keep theirs, and stay off the line.
NO_MSI = "for file in /sys/bus/pci/devices/*/msi_bus; do echo 0 >$file; done"


@functools.cache
def program() -> Path:
    with patiently("building the checks"):
        return cargo.build("build", "--release", "-p", "kxo-lab-checks")["lab-checks"]


def prepare(debug: bool) -> Kernel:
    """The labs always use a small kernel, since the checks need what it is configured to report."""
    return setup.prepare_small("debug" if debug else "fast", setup.Needs(vm=True, beside=program))


@contextlib.contextmanager
def boot_lab(kernel: Kernel, options: Options) -> Iterator[OwnMachine]:
    with boot(kernel, replace(options, append=TRACING)) as machine:
        if options.devices and machine.interact(("sh", "-ec", NO_MSI), stdin=False) != 0:
            raise SetupError("the lab's devices could not be kept from using MSI")
        yield machine


@dataclass(frozen=True)
class Verdict:
    passed: bool
    text: str

    def failed_check(self) -> str | None:
        return next(iter(re.findall(r"(?m)^FAILED  (.*)", self.text)), None)


class _Dialogue(Result):
    """Collects the checker's output, and answers its question."""

    is_patient = True

    def __init__(self, machine: OwnMachine) -> None:
        super().__init__()
        self.complaint = ""
        self._machine = machine
        self._answer: bytes | None = None

    def show(self, kind: Kind, data: bytes) -> None:
        super().show(kind, data)
        if QUESTION in self.output:
            self.output = self.output.replace(QUESTION, "")
            complaint = self._machine.complaint()
            self.complaint += complaint
            self._answer = complaint.partition("\n")[0].encode() + b"\n"

    def take_input(self) -> bytes | None:
        answer, self._answer = self._answer, None
        return answer


class Checker(contextlib.ExitStack):
    """Boots a VM when it needs one, and keeps it until a module does it harm or needs other devices."""

    def __init__(self, kernel: Kernel, patience: int = 1) -> None:
        super().__init__()
        self._kernel = kernel
        self._seconds = SECONDS[kernel.name] * patience
        self._machine: OwnMachine | None = None
        self._devices: tuple[str, ...] = ()

    def check(self, lab: Lab, module: Path, first: str = "") -> Verdict:
        """Leaves out the checks before the one whose sentence is `first`."""
        keeps_bounds, on_bounds = bounds.check(self._kernel, lab, module)
        if not keeps_bounds:
            return Verdict(False, on_bounds)
        machine = self._vm(lab.devices())
        machine.symbols.look_in(module.parent)
        result = _Dialogue(machine)
        arguments = [str(lab.number), str(module), *filter(None, [first])]
        machine.run([program(), *arguments], self._seconds, result)
        complaint = result.complaint + machine.complaint(patient=result.status != TIMED_OUT)
        if complaint or result.status not in (PASSED, FAILED):
            self.shut_down()

        lines = printable(result.output.encode()).splitlines()
        running = [line.removeprefix("running ") for line in lines if line.startswith("running ")]
        text = "".join(f"{line}\n" for line in lines if not line.startswith("running "))
        text = on_bounds + machine.symbols.readable(text)
        if result.status in (TIMED_OUT, VM_FAILED):
            name = running[-1] if running else "the first check"
            text += "After that:\n" if f"FAILED  {name}" in text else f"FAILED  {name}\n"
            text += _stopped(result.status, self._seconds, machine.last_words_of_qemu())
        elif result.status not in (PASSED, FAILED, FAILED_BADLY):
            raise SetupError(f"the checker ended with status {result.status}:\n{text}")
        elif result.status == PASSED and complaint:
            text += "FAILED  the kernel stays quiet after the checks\n"
        if complaint:
            text += _quoted("The kernel said", complaint)
        # Where many answers are built together, each module's name has a number.
        text = re.sub(r"\[kxolab_\d+\]", "[kxolab]", text)
        return Verdict(result.status == PASSED and not complaint, text)

    def has_vm(self) -> bool:
        return self._machine is not None

    def check_for_leaks(self) -> Verdict:
        """On the debug kernel, for all the modules that this VM has had."""
        assert self._machine, "a new VM would have nothing to find"
        name = "kmemleak finds no lost memory\n"
        if leaks := self._machine.leaks():
            # It would report them again, for the next module.
            self.shut_down()
            return Verdict(False, f"FAILED  {name}" + _quoted("It said", leaks))
        return Verdict(True, f"ok      {name}")

    def shut_down(self) -> None:
        self.close()
        self._machine = None

    def _vm(self, devices: tuple[str, ...]) -> OwnMachine:
        if not self._machine or devices != self._devices:
            self.shut_down()
            starting = boot_lab(self._kernel, Options(expected=OWN_MESSAGES, devices=devices))
            self._machine, self._devices = self.enter_context(starting), devices
        return self._machine


def _stopped(status: int, seconds: int, from_qemu: str) -> str:
    if status == TIMED_OUT:
        got = f"the VM gave no verdict in {seconds} seconds"
        advice = "a spinlock that is taken twice, a loop in an interrupt, or one never acknowledged"
    elif from_qemu:
        got = f"QEMU ended the VM, and said: {from_qemu}"
        advice = "what your driver last told the device to do"
    else:
        got = "the kernel crashed"
        advice = "its report below: the line that a panic names, or else the backtrace"
    return f"    expected  that the kernel runs on\n    got       {got}\n    look at   {advice}\n"


def _quoted(heading: str, report: str) -> str:
    """The start of a report. What follows is mostly a consequence of that."""
    lines = report.splitlines()
    shown = lines[:REPORT_LINES] + ["..."] * (len(lines) > REPORT_LINES)
    return f"\n{heading}:\n" + textwrap.indent("\n".join(shown), "    ") + "\n"

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What the Makefile of a driver from `make new` runs, in that driver's folder.

The kernel is the small one, or with DEBUG=1 the debug one, with the options of kernel.config on
top. KDIR names another. The VM gets the QEMU devices that DEVICES lists."""

import json
import os
import re
import sys
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from .. import cross, packages, rust, setup
from ..doctor import Checkup
from ..host import ROOT, SetupError, read
from ..kbuild import Kernel, build_modules, rust_project
from ..steps import patiently, run, say
from ..vm import debugger
from ..vm.boot import Options, OwnMachine, boot
from ..vm.machine import Machine
from . import parser, vm

TEST_SECONDS = 600
IF_HUNG = "the VM was ended. If it had hung: next time, `make gdb` shows where it is"
LOAD = ("sh", "-c", 'insmod "$KO"')
KUNIT = "/sys/kernel/debug/kunit"


@dataclass(frozen=True)
class Driver:
    name: str
    folder: Path

    def kernel(self, needs: setup.Needs) -> Kernel:
        debug, options = os.environ.get("DEBUG", "") not in ("", "0"), self.folder / "kernel.config"
        if not os.environ.get("KDIR"):
            extra = options if options.exists() else None
            return setup.prepare_small("debug" if debug else "fast", needs, extra=extra)
        if debug:
            raise SetupError("DEBUG=1 and KDIR each choose the kernel, so give only one")
        if options.exists():
            say("kernel.config is left out, since KDIR's kernel is built already")
        return setup.prepare_other(Checkup(), needs)

    def devices(self) -> tuple[str, ...]:
        """Make passes on a variable of its command line, but must be asked for the Makefile's."""
        ask = ("make", "-s", "--eval=kxo-devices: ; $(info $(DEVICES))", "kxo-devices")
        given = os.environ.get("DEVICES")
        return tuple(
            (run(*ask, cwd=self.folder, keep=True).decode() if given is None else given).split()
        )

    def build(self, kernel: Kernel, *arguments: str) -> Path:
        """Gives the module."""
        module = self.folder / "build" / kernel.folder / f"{self.name}.ko"
        with patiently("building the module"):
            build_modules(kernel, self.folder, module.parent, *arguments)
        if not module.exists():
            raise SetupError(f"the Makefile names the module {self.name}, but Kbuild doesn't")
        return module

    def boot(self, kernel: Kernel) -> AbstractContextManager[OwnMachine]:
        """Builds the module. In the VM, $KO is its path."""
        module = self.build(kernel)
        variables, devices = {"KO": str(module)}, self.devices()
        options = Options(self.folder, modules=module.parent, devices=devices, variables=variables)
        return boot(kernel, options)

    def load(self, machine: Machine) -> None:
        if status := machine.interact(LOAD, TEST_SECONDS, stdin=False):
            raise SetupError(f"{self.name} could not be loaded", status)

    def has_unit_tests(self) -> bool:
        sources = (file for file in self.folder.rglob("*.rs") if file.parent.name != "sys")
        return any(re.search(r"(?m)^\s*#\[[\w:]*kunit_tests\b", read(file)) for file in sources)


def main(arguments: list[str]) -> int | None:
    actions = {
        "build": build,
        "run": shell,
        "test": test,
        "gdb": gdb,
        "doc": doc,
        "rust-analyzer": rust_analyzer,
    }
    line = parser("scripts/launch driver", __doc__)
    line.add_argument("name", help="the module's name")
    line.add_argument("action", choices=actions)
    wishes = line.parse_args(arguments)
    return actions[wishes.action](Driver(wishes.name, Path.cwd()))


def build(driver: Driver) -> None:
    module = driver.build(driver.kernel(setup.Needs(cargo=False)))
    say(f"built {module.relative_to(driver.folder)}")


def shell(driver: Driver) -> int:
    if Machine.find(driver.folder):
        say("this is a further shell in the VM that is open")
        return vm.attach(driver.folder, [])
    with driver.boot(driver.kernel(setup.Needs(vm=True))) as machine:
        driver.load(machine)
        say(f"{driver.name} is loaded. README.md says what to try. Ctrl-D leaves.")
        say(f'after `make` in another terminal: rmmod {driver.name}; insmod "$KO"')
        return vm.interact(machine, [], IF_HUNG)


def test(driver: Driver) -> None:
    if not (driver.folder / "tests").is_dir():
        raise SetupError("the test failed: there is no folder tests/, so no test ran")
    kernel = driver.kernel(setup.Needs(vm=True))
    python = "/usr/bin/python3" if cross.root() else sys.executable
    tests = (python, "-EB", str(ROOT / "scripts/guest/run_tests.py"))
    with driver.boot(kernel) as machine:
        if kernel.name == "debug":
            load_and_check_unit_tests(driver, machine)
        else:
            driver.load(machine)
            if driver.has_unit_tests():
                say("its KUnit tests run only with DEBUG=1")
        # The tests may have unloaded it themselves.
        unload = ("sh", "-c", '! [ -e "/sys/module/$0" ] || rmmod "$0"', driver.name)
        for command in (tests, unload):
            if status := machine.interact(command, TEST_SECONDS, stdin=False):
                raise SetupError("the test failed", status)
        if complaint := machine.complaint():
            raise SetupError(
                f"the test failed, because the kernel gave a warning: {complaint.splitlines()[0]}"
            )
        if kernel.name == "debug":
            with patiently("looking for leaks"):
                if found := machine.leaks() or machine.complaint():
                    raise SetupError(f"the test failed, after the unload:\n{found.rstrip()}")
    say("passed" + " on the debug kernel" * (kernel.name == "debug"))


def load_and_check_unit_tests(driver: Driver, machine: Machine) -> None:
    """KUnit runs a module's tests as it is loaded. The kernel has some of its own."""
    kernels = machine.run(["ls", KUNIT], TEST_SECONDS).output.split()
    driver.load(machine)
    suites = machine.run(["ls", KUNIT], TEST_SECONDS).output.split()
    files = [f"{KUNIT}/{suite}/results" for suite in suites if suite not in kernels]
    results = machine.run(["cat", "/dev/null", *files], TEST_SECONDS).output
    print(results, end="", flush=True)
    if re.search(r"(?m)^ *not ok ", results):
        raise SetupError("a KUnit test failed")
    if driver.has_unit_tests() and not re.search(r"(?m)^ +ok ", results):
        raise SetupError(
            "the driver has KUnit tests, but none ran: is their `mod` part of the crate?"
        )


def gdb(driver: Driver) -> int:
    if machine := Machine.find(driver.folder):
        setup.prepare(setup.Needs(cargo=False, packages=(packages.GDB,)))
        return debugger.attach(machine, driver.folder, [])
    with driver.boot(driver.kernel(setup.Needs(vm=True, packages=(packages.GDB,)))) as own:
        say("gdb stops just before `init`. Set a breakpoint, and continue")
        say("`make run`, in another terminal, opens a shell")
        return debugger.attach(own, driver.folder, [], load=LOAD)


def doc(driver: Driver) -> None:
    module = driver.build(driver.kernel(setup.Needs(cargo=False)), "KXO_DOC=y")
    say(f"open {module.parent.relative_to(driver.folder)}/doc/{driver.name}_main/index.html")


def rust_analyzer(driver: Driver) -> None:
    kernel = driver.kernel(setup.Needs(cargo=False))
    rust.fetch_library_source(kernel.rust)
    project = rust_project(kernel, [driver.folder / f"{driver.name}_main.rs"])
    (driver.folder / "rust-project.json").write_text(json.dumps(project, indent=2))
    say("wrote rust-project.json")

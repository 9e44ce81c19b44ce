# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What the Makefile of a driver from `make new` runs, in that driver's folder."""

import json
import shlex
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from .. import packages, rust, setup
from ..host import SetupError
from ..kbuild import Kernel, build_modules, rust_project
from ..steps import patiently, say
from ..vm import debugger
from ..vm.boot import Options, boot
from ..vm.machine import Machine
from . import parser, vm

TEST_SECONDS = 300
IF_HUNG = "the VM was ended. If it had hung: next time, `make gdb` shows where it is"


@dataclass(frozen=True)
class Driver:
    name: str
    folder: Path

    def build(self, kernel: Kernel, *arguments: str) -> Path:
        """Gives the module."""
        out = self.folder / "build" / kernel.name
        with patiently("building the module"):
            build_modules(kernel, self.folder, out, *arguments)
        return out / f"{self.name}.ko"

    def boot(self, kernel: Kernel) -> AbstractContextManager[Machine]:
        """Builds the module. In the VM, $KO is its path."""
        module = self.build(kernel)
        variables = {"KO": str(module)}
        return boot(kernel, Options(self.folder, shares=(module.parent,), variables=variables))

    def load(self, machine: Machine) -> None:
        if status := machine.interact(["sh", "-c", 'insmod "$KO"'], stdin=False):
            raise SetupError(f"{self.name} could not be loaded", status)


def main(arguments: list[str]) -> int | None:
    actions = {
        "build": build,
        "run": run,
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
    module = driver.build(setup.prepare_default(setup.Needs(cargo=False)))
    say(f"built {module.relative_to(driver.folder)}")


def run(driver: Driver) -> int:
    if Machine.find(driver.folder):
        say("this is a further shell in the VM that is open")
        return vm.attach(driver.folder, [])
    with driver.boot(setup.prepare_default(setup.Needs(vm=True))) as machine:
        driver.load(machine)
        device = f"/dev/{driver.name}"
        say(f"{driver.name} is loaded. Try: echo hello >{device}; cat {device}. Ctrl-D leaves.")
        say(f'after `make` in another terminal: rmmod {driver.name}; insmod "$KO"')
        return vm.interact(machine, [], IF_HUNG)


def test(driver: Driver) -> None:
    script = f"python3 -B -m unittest discover -vs tests && rmmod {shlex.quote(driver.name)}"
    with driver.boot(setup.prepare_default(setup.Needs(vm=True))) as machine:
        driver.load(machine)
        if status := machine.interact(["sh", "-c", script], TEST_SECONDS, stdin=False):
            raise SetupError("the test failed", status)
        if machine.reports():
            raise SetupError("the test failed, because the kernel gave the warning above")


def gdb(driver: Driver) -> int:
    if machine := Machine.find(driver.folder):
        setup.prepare(setup.Needs(cargo=False, packages=(packages.GDB,)))
        return debugger.attach(machine, driver.folder, [])
    kernel = setup.prepare_small("fast", setup.Needs(vm=True, packages=(packages.GDB,)))
    with driver.boot(kernel) as machine:
        driver.load(machine)
        say("set a breakpoint and continue. `make run`, in another terminal, opens a shell")
        return debugger.attach(machine, driver.folder, [])


def doc(driver: Driver) -> None:
    module = driver.build(setup.prepare_default(setup.Needs(cargo=False)), "KXO_DOC=y")
    say(f"open {module.parent.relative_to(driver.folder)}/doc/{driver.name}_main/index.html")


def rust_analyzer(driver: Driver) -> None:
    kernel = setup.prepare_default(setup.Needs(cargo=False))
    rust.fetch_library_source(kernel.rust)
    project = rust_project(kernel, [driver.folder / f"{driver.name}_main.rs"])
    (driver.folder / "rust-project.json").write_text(json.dumps(project, indent=2))
    say("wrote rust-project.json")

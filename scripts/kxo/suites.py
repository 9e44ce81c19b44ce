# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The tests that need the module: builds them, and runs them in a VM through tests/in-vm."""

import functools
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from . import cargo, packages
from .host import BUILD, PATH, ROOT, SetupError, distribution, link, search_path
from .kbuild import Kernel
from .packages import Package
from .steps import patiently, run
from .vm.boot import Options, boot

# The suites that any kernel can run.
EVERYWHERE = ("tests-vm", "xo-user-vm", "tests-stress")
# Without gcc-multilib's link to it, a 32-bit build must be told where Debian keeps asm/.
MULTIARCH_HEADERS = "/usr/include/x86_64-linux-gnu"
# Only a kernel that hangs gets this far.
MOST_SECONDS = 7200


def packages_needed() -> tuple[Package, ...]:
    """For the C example, and for the recipes of Documentation/measuring.md."""
    perf = Package(
        "linux-tools-generic" if distribution() == "ubuntu" else "linux-perf", *["perf"] * 3
    )
    return (
        packages.multilib(),
        Package("gnuplot-nox", "gnuplot", "gnuplot-minimal", "gnuplot"),
        perf,
    )


@dataclass(frozen=True)
class Suites:
    # Holds a link to each test program, and the C example.
    folder: Path
    client: Path

    def variables(self, module: Path) -> dict[str, str]:
        return {"KXO_KO": str(module), "KXO_C_EXAMPLE": str(self.folder / "example")}

    def describe_for_own_vm(self, module: Path) -> None:
        """For tests/in-vm, when it is run by hand."""
        variables = self.variables(module) | {"PATH": search_path([self.client.parent, *PATH])}
        lines = (f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
        (self.folder / "environment").write_text("".join(lines))

    def run(self, kernel: Kernel, module: Path, names: tuple[str, ...], options: Options) -> None:
        options = replace(
            options,
            shares=(module.parent,),
            variables=self.variables(module) | options.variables,
            path=(self.client.parent,),
        )
        command = [ROOT / "tests/in-vm", *(self.folder / name for name in names)]
        with boot(kernel, options) as machine:
            if machine.interact(command, timeout=MOST_SECONDS, stdin=False) != 0:
                raise SetupError("the tests in the VM failed")


@functools.cache
def build(target: cargo.Target | None = None, c_compiler: tuple[str, ...] = ()) -> Suites:
    """On x86-64 the C example is tested as a 32-bit program."""
    folder = BUILD / ("vm-tests-arm64" if target else "vm-tests")
    tests = ("--test=vm", "--test=stress", "--test=faults")
    with patiently("building the tests"):
        programs = cargo.build("test", "--workspace", "--no-run", *tests, target=target)
    for name in (*EVERYWHERE, "tests-faults"):
        link(folder / name, programs[name])
    compiler = c_compiler or ("gcc", "-m32", "-idirafter", MULTIARCH_HEADERS)
    flags = (
        "-std=c11",
        "-O2",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-static",
        "-I",
        ROOT / "kxo_rs/uapi",
    )
    run(*compiler, *flags, ROOT / "Documentation/example.c", "-o", folder / "example")
    # Building xo-user's tests has built xo-user too, which saves a second build for arm64.
    return Suites(folder, programs["xo-user"] if target else cargo.client())

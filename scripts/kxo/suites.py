# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The tests that need the module: builds them, and runs them in a VM."""

import functools
import os
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from . import cargo, cross, packages
from .architectures import HOST
from .host import BUILD, PATH, ROOT, SetupError, Word, distribution, link, search_path
from .kbuild import Kernel
from .packages import Package
from .steps import patiently, run, say
from .vm.boot import Options, boot
from .vm.judge import INJECTING

# The suites that any kernel can run.
EVERYWHERE = ("tests-vm", "xo-user-vm", "tests-stress")
# The debug kernel is for the module. The client's tests would find nothing more there.
ON_DEBUG = ("tests-vm", "tests-stress", "tests-faults")
# Without gcc-multilib's link to it, a 32-bit build must be told where Debian keeps asm/.
MULTIARCH_HEADERS = f"/usr/include/{HOST.name}-linux-gnu"
# The parameters that tests get wrong, and a worker in a search that a test has made endless.
EXPECTED = r"kxo: \w+=\S+ is (out of range|not a (number|player))|task kworker.* without sleeping"
# Only a kernel that hangs gets this far.
MOST_SECONDS = 7200


# For the recipes of Documentation/measuring.md.
TOOLS = (
    Package("gnuplot-nox", "gnuplot", "gnuplot-minimal", "gnuplot"),
    Package("linux-tools-generic" if distribution() == "ubuntu" else "linux-perf", *["perf"] * 3),
)


def packages_needed() -> tuple[Package, ...]:
    return (packages.multilib(), *TOOLS) if cross.guest().runs_32_bit else TOOLS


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
            modules=module.parent,
            expected=EXPECTED,
            variables=self.variables(module) | options.variables,
            path=(self.client.parent,),
        )
        failures = []
        with boot(kernel, options) as machine:
            for name in names:
                say(f"testing: {name}")
                if machine.interact(command(self.folder / name), MOST_SECONDS, stdin=False) != 0:
                    failures.append(f"{name} failed")
                if complaint := machine.complaint():
                    failures.append(f"the kernel complained during {name}:\n{complaint}")
            if kernel.name == "debug":
                failures += filter(None, (machine.leaks(), machine.complaint()))
        if failures:
            raise SetupError("\n".join(failures))


def command(program: Path) -> list[Word]:
    line: list[Word] = [program, "--test-threads=1", *os.environ.get("KXO_TESTS", "").split()]
    if program.name.endswith("faults"):
        return ["sh", "-c", f'echo "{INJECTING}" >/dev/kmsg; exec "$@"', "-", *line]
    return line


@functools.cache
def build() -> Suites:
    """On x86-64 the C example is tested as a 32-bit program."""
    folder = BUILD / cross.folder("vm-tests")
    tests = ("--test=vm", "--test=stress", "--test=faults")
    with patiently("building the tests"):
        programs = cargo.build("test", "--workspace", "--no-run", *tests)
    for name in (*EVERYWHERE, "tests-faults"):
        link(folder / name, programs[name])
    compiler = cross.c_compiler()
    compiler += ("-m32", "-idirafter", MULTIARCH_HEADERS) if cross.guest().runs_32_bit else ()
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
    return Suites(folder, cargo.client())

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Runs the tests. With no argument, the first three of these parts:

  host     the engine, the client and the protocols, on this machine
  scripts  set-up, doctor, installation and the VM runner
  vm       the module and the client, on the small kernel, under virtme-ng
  debug    the module with fault injection, and the PCI template, on the debug kernel
  long     the script tests that are slow and rarely break: the how-to, and bugs in a new driver
  kernels  what vm runs, on each series of Linux
  stress   the long form of the stress tests, on the debug kernel; SEED=N varies it

KXO_TESTS=WORD runs only the script and VM tests with WORD in their name.
"""

import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from .. import cargo, cross, packages, rust, setup, suites, venvs
from ..host import CACHE, ROOT, TARGET, dotted, environment
from ..kbuild import Kernel, build_kxo
from ..packages import Package
from ..source import SERIES, Source
from ..steps import run, say, together
from ..vm.boot import Options
from . import parser

PARTS = ("host", "scripts", "vm", "debug", "long", "kernels", "stress")
SCRIPT_TESTS = ROOT / "scripts/tests"
# These script tests share the checkout's open VM and its build folder, so they take turns. The others
# work in folders of their own, and run beside them.
USE_THIS_CHECKOUT = ["test_choices", "test_install", "test_vm"]
GNU_GO = Package("gnugo", "/usr/games/gnugo")


def main(arguments: list[str]) -> None:
    line = parser("scripts/test", __doc__)
    line.add_argument("parts", nargs="*", metavar="PART")
    parts = line.parse_args(arguments).parts or list(PARTS[:3])
    if unknown := set(parts) - set(PARTS):
        line.error(f"there is no part {unknown.pop()!r}")

    needs = setup.Needs(packages=suites.packages_needed())
    if "host" in parts:
        needs = replace(needs, packages=(*needs.packages, GNU_GO), venvs=(venvs.PEERS,))
    if {"scripts", "long"} & set(parts):
        needs = replace(
            needs, packages=(*needs.packages, packages.GDB, packages.BUSYBOX, *packages.DOWNLOAD)
        )
    in_vm = replace(
        needs, client=True, vm=True, vng=bool({"scripts", "vm", "long", "kernels"} & set(parts))
    )

    if {"scripts", "vm"} & set(parts):
        # The host's tests run while the kernel is built.
        kernel = setup.prepare_small(
            "fast", replace(in_vm, beside=test_host if "host" in parts else None)
        )
        if "scripts" in parts:
            test_scripts(kernel)
        if "vm" in parts:
            test_vm(kernel)
    elif "host" in parts:
        setup.prepare(replace(needs, beside=test_host))
    if {"debug", "long", "stress"} & set(parts):
        kernel = setup.prepare_small("debug", in_vm)
        if "debug" in parts:
            say("testing: debug")
            suites.build().run(kernel, stripped_kxo(kernel), suites.ON_DEBUG, Options())
            unittest(kernel, "debug_new")
        if "long" in parts:
            say("testing: long")
            modules = sorted(file.stem for file in SCRIPT_TESTS.glob("long_*.py"))
            unittest(setup.prepare_small("fast", in_vm), *modules)
        if "stress" in parts:
            say("testing: stress")
            long = Options(
                variables={"KXO_STRESS": "long", "KXO_SEED": os.environ.get("SEED", "1")}
            )
            suites.build().run(kernel, stripped_kxo(kernel), ("tests-stress", "tests-faults"), long)
    if "kernels" in parts:
        for series in SERIES:
            os.environ.update(KXO_LINUX=dotted(series), KSRC="")
            test_vm(setup.prepare_small("fast", in_vm))
    say(f"passed: {' '.join(parts)}")


def test_host() -> None:
    venvs.PEERS.make()
    say("testing: host")
    variables = {"KXO_PYTHON": str(venvs.PEERS.program("python")), "RUST_BACKTRACE": "1"}
    variables["C_INCLUDE_PATH"] = suites.MULTIARCH_HEADERS
    cargo.cargo("test", "--locked", "--workspace", for_vm=False, keep=False, **variables)


def test_scripts(kernel: Kernel) -> None:
    say("testing: scripts")
    others = sorted({file.stem for file in SCRIPT_TESTS.glob("test_*.py")} - set(USE_THIS_CHECKOUT))
    together(partial(unittest, kernel, *USE_THIS_CHECKOUT), partial(unittest, kernel, *others))


def unittest(kernel: Kernel, *modules: str) -> None:
    source = Source.wanted()
    variables = environment(
        RUSTC=rust.chosen().rustc,
        RUST_LIB_SRC=rust.chosen().library_source() or "",
        CARGO_TARGET_DIR=TARGET,
        KXO_CACHE=CACHE,
        KXO_LINUX=dotted(source.series),
        KSRC=source.ksrc or "",
        KXO_KERNEL=kernel.tree,
        KXO_KVM=os.environ.get("KXO_KVM", ""),
        KXO_ARM64_ROOT=cross.root() or "",
    )
    chosen = ("-vk", word) if (word := os.environ.get("KXO_TESTS")) else ()
    # From Python 3.12 on, it is a failure of its own if the word is in no test's name.
    tolerant = ("sh", "-c", '"$@" || [ $? = 5 ]', "-") if chosen else ()
    command = (*tolerant, sys.executable, "-Bm", "unittest", *chosen, *modules)
    run(*command, env=variables, cwd=SCRIPT_TESTS)


def test_vm(kernel: Kernel) -> None:
    say("testing: vm")
    suites.build().run(kernel, stripped_kxo(kernel), suites.EVERYWHERE, Options(vng=True))


def stripped_kxo(kernel: Kernel) -> Path:
    """The tests load the module hundreds of times, and its debug info slows each load down."""
    module = build_kxo(kernel)
    folder = module.parent / "stripped"
    folder.mkdir(exist_ok=True)
    # The KUnit tests are a second module, which must lie beside the first.
    for each in module.parent.glob("*.ko"):
        run(cross.binutil("objcopy"), "--strip-debug", each, folder / each.name)
    return folder / module.name

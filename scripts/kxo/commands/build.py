# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Builds build/kxo.ko and build/xo-user, for KDIR or else for the VM's kernel. Or builds only:

module         the module
debug          the module, for the debug kernel
vm-tests       the module, and the tests that need it
doc            the module's documentation
rust-analyzer  the rust-project.json that describes the module to an editor
"""

import json
import shutil

from .. import cargo, rust, setup, suites
from ..host import BUILD, ROOT, link
from ..kbuild import build_kxo, build_modules, rust_project
from ..steps import patiently, say
from . import parser


def main(arguments: list[str]) -> None:
    line = parser("scripts/build", __doc__)
    line.add_argument(
        "what", nargs="?", choices=("module", "debug", "vm-tests", "doc", "rust-analyzer")
    )
    what = line.parse_args(arguments).what
    programs = what in (None, "vm-tests")
    tools = suites.packages_needed() if what == "vm-tests" else ()
    needs = setup.Needs(cargo=programs, client=programs, packages=tools)
    kernel = (
        setup.prepare_small("debug", needs) if what == "debug" else setup.prepare_default(needs)
    )

    if what == "doc":
        with patiently("building the documentation"):
            build_modules(kernel, ROOT, BUILD / kernel.name, "KXO_DOC=y")
        say(f"open build/{kernel.name}/doc/kxo_rs/index.html")
        return
    if what == "rust-analyzer":
        rust.fetch_library_source(kernel.rust)
        project = rust_project(kernel, [ROOT / "kxo_rs/kxo_rs.rs", *ROOT.glob("my-labs/*/lab.rs")])
        (ROOT / "rust-project.json").write_text(json.dumps(project, indent=2))
        say("wrote rust-project.json")
        return

    module = build_kxo(kernel)
    shutil.copy(module, BUILD / "kxo.ko")
    which = {"fast": "the VM's kernel (for another, set KDIR)", "debug": "the debug kernel"}
    say(f"built build/kxo.ko for {which.get(kernel.name, kernel.tree)}")
    if programs:
        link(BUILD / "xo-user", cargo.client())
        say("built build/xo-user")
    if what == "vm-tests":
        suites.build().describe_for_own_vm(module)
        say("in a virtme-ng shell on that kernel, run: sudo tests/in-vm")

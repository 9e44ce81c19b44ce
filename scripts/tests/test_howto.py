# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Follows Documentation/howto.md on a copy of the module."""

import os
import re
import shutil
from pathlib import Path

from support import ROOT, ScriptTest


def blocks(page: str, kind: str) -> list[list[str]]:
    text = (ROOT / "Documentation" / page).read_text()
    return [block.splitlines() for block in re.findall(rf"(?s)```{kind}\n(.*?)```", text)]


class HowTo(ScriptTest):
    def check_session(self, page: str, *set_up: str) -> None:
        """Runs the page's commands in the VM, and expects the output that it shows."""
        session = [line for block in blocks(page, "text") if block[0][0] == "$" for line in block]
        commands = [line.removeprefix("$ ") for line in session if line.startswith("$ ")]
        shown = "".join(f"{line}\n" for line in session if not line.startswith("$ "))
        printed = self.succeeds(ROOT / "scripts/vm", "bash", "-ec", "\n".join([*set_up, *commands]))
        self.assertEqual(printed[-len(shown) :], shown)

    def test_tracing_a_move_leaves_nothing_behind(self) -> None:
        check = "! ls -d /sys/module/kxo && ! ls /sys/kernel/tracing/instances/*"
        self.succeeds(ROOT / "scripts/vm", "bash", "-c", f"scripts/trace-move && {check}")

    def test_the_changes_apply_and_the_commands_print_what_is_shown(self) -> None:
        shutil.copytree(ROOT / "kxo_rs", self.tmp / "kxo_rs")
        shutil.copytree(ROOT / "scripts", self.tmp / "scripts")
        shutil.copy(ROOT / "Kbuild", self.tmp)
        for header, *lines in blocks("howto.md", "diff"):
            path = self.tmp / header.removeprefix("--- ")
            old = "".join(f"{line[1:]}\n" for line in lines if line[0] != "+")
            new = "".join(f"{line[1:]}\n" for line in lines if line[0] != "-")
            self.assertEqual(path.read_text().count(old), 1, old)
            path.write_text(path.read_text().replace(old, new))
        kernel = Path(os.environ["KXO_FAST_KERNEL"])
        self.succeeds("scripts/build", "module", cwd=self.tmp, KDIR=kernel)
        self.check_session("howto.md", f"KXO_KO={self.tmp}/build/kxo.ko")

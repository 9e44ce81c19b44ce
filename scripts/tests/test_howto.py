# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Follows Documentation/howto.md on a copy of the module."""

import os
import re
import shutil
from pathlib import Path

from support import ROOT, ScriptTest


def blocks(kind):
    page = (ROOT / "Documentation/howto.md").read_text()
    return [block.splitlines() for block in re.findall(rf"(?s)```{kind}\n(.*?)```", page)]


class HowTo(ScriptTest):
    def test_the_changes_apply_and_the_commands_print_what_is_shown(self):
        shutil.copytree(ROOT / "kxo_rs", self.tmp / "kxo_rs")
        shutil.copytree(ROOT / "scripts", self.tmp / "scripts")
        shutil.copy(ROOT / "Kbuild", self.tmp)
        for header, *lines in blocks("diff"):
            path = self.tmp / header.removeprefix("--- ")
            old = "".join(f"{line[1:]}\n" for line in lines if line[0] != "+")
            new = "".join(f"{line[1:]}\n" for line in lines if line[0] != "-")
            self.assertEqual(path.read_text().count(old), 1, old)
            path.write_text(path.read_text().replace(old, new))
        kernel = Path(os.environ["KXO_FAST_KERNEL"])
        self.succeeds("scripts/build", "module", cwd=self.tmp, KDIR=kernel)

        session = [line for block in blocks("text") for line in block]
        commands = [line.removeprefix("$ ") for line in session if line.startswith("$ ")]
        shown = "".join(f"{line}\n" for line in session if not line.startswith("$ "))
        script = "\n".join([f"KXO_KO={self.tmp}/build/kxo.ko", *commands])
        self.assertEqual(
            self.succeeds(ROOT / "scripts/vm", "bash", "-ec", script)[-len(shown) :], shown
        )

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""`make new`, and the targets of the driver that it makes."""

import json
import os
from pathlib import Path

from support import KERNEL, ScriptTest


class New(ScriptTest):
    def new(self, name):
        self.succeeds("make", "new", f"DIR={self.tmp / name}")
        return self.tmp / name

    def test_a_new_driver_passes_its_test_and_fails_it_once_it_is_broken(self):
        folder = self.new("my-first")
        self.assertIn("Ran 4 tests", self.succeeds("make", "test", cwd=folder))

        source = folder / "my_first_main.rs"
        source.write_text(source.read_text().replace("pr_info!", "pr_warn!"))
        self.fails("make", "test", cwd=folder, saying=["my_first: loaded", "the kernel gave"])

    def test_its_shell_and_its_tools(self):
        folder = self.new("blink")
        script = b"echo hello >/dev/blink; tr a-z A-Z </dev/blink\n"
        self.assertIn("HELLO", self.succeeds("make", "run", cwd=folder, stdin=script))
        text = self.succeeds("make", "gdb", cwd=folder, stdin=b"break blink_main::store_ticks\n")
        self.assertRegex(text, r"Breakpoint 1 at 0xffff\w+: file .*blink_main.rs")

        self.succeeds("make", "doc", "rust-analyzer", cwd=folder)
        page = (folder / "build/fast/doc/blink_main/struct.Shared.html").read_text()
        self.assertRegex(page, r'href="https://rust\.docs\.kernel\.org/7\.\d+/kernel/sync/')
        crate = json.loads((folder / "rust-project.json").read_text())["crates"][-1]
        self.assertEqual(Path(crate["root_module"]), folder.resolve() / "blink_main.rs")

    def test_with_kdir_it_needs_no_checkout(self):
        folder = self.new("alone")
        kernel = (f"KDIR={KERNEL}", f"RUSTC={os.environ['RUSTC']}")
        self.succeeds("make", *kernel, "KXO=/nowhere", cwd=folder)
        self.assertIn(b"name=alone\0", (folder / "build/kdir/alone.ko").read_bytes())
        self.assertEqual([file for file in folder.rglob("sys") if file.is_symlink()], [])

    def test_a_folder_that_will_not_do_is_refused_and_left_alone(self):
        notes = self.write("taken/notes", "mine")
        refusals = {
            "taken": "not an empty folder",
            "taken/notes": "not an empty folder",
            "2fast": "begins with a letter",
            "my driver": "only ASCII letters",
            "x" * 56: "at most 55",
            "null": "for /dev/null",
        }
        for name, reason in refusals.items():
            with self.subTest(name):
                self.fails("make", "new", f"DIR={self.tmp / name}", saying=[reason])
        self.fails("make", "new", "DIR=", saying=["make new DIR="])
        self.assertEqual(sorted(self.tmp.rglob("*")), [notes.parent, notes])
        self.assertEqual(notes.read_text(), "mine")

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Follows each section of Documentation/howto.md, in a copy of the checkout."""

import re

from support import FAST, ROOT, VM, ScriptTest, as_pattern, blocks, copy_checkout, side
from terminal import Terminal

PAGE = (ROOT / "Documentation/howto.md").read_text()
SECTIONS = dict(re.findall(r"(?ms)^#+ ([^\n]*)\n(.*?)(?=^##+ |\Z)", PAGE))


class HowTo(ScriptTest):
    def follow(self, title, runner=()):
        """Returns the VM's terminal, as the section leaves it."""
        code = blocks(SECTIONS[title])
        diffs = [text for kind, text in code if kind == "diff"]
        copy = copy_checkout(self.tmp / "kxo")
        (copy / FAST).mkdir(parents=True)
        # The VM is this checkout's, since a changed copy would have Cargo replace our client.
        shell = self.open(VM, *runner, cwd=copy)
        if diffs:
            shell.enter(f"KXO_KO={copy}/{FAST}/kxo.ko")
            for diff in diffs:
                self.apply(copy, diff)
            self.succeeds("make", "module", cwd=copy)

        reader, gdb = shell, None
        for line in "".join(text for kind, text in code if kind == "text").splitlines():
            if line.startswith("$ "):
                reader = shell
                shell.enter(line.removeprefix("$ "))
            elif line.startswith("(gdb) "):
                reader = gdb = gdb or self.start_gdb(shell)
                gdb.expect(r"\(gdb\) ")
                gdb.type(line.removeprefix("(gdb) ") + "\r")
            else:
                # A whole line, perhaps after codes that set the terminal's modes.
                pattern = as_pattern(line).replace("Trace:", "[Tt]race:")
                reader.expect(rf"(?<=[\r\n])(\x1b\[\??\d+\w)*{pattern}\r+\n")
        return shell

    def open(self, *command, **options):
        terminal = Terminal(*command, **options)
        self.addCleanup(terminal.__exit__)
        return terminal

    def apply(self, checkout, diff):
        header, change = diff.split("\n", 1)
        file = checkout / header.removeprefix("--- ")
        self.assertEqual(file.read_text().count(side(change, "+")), 1, diff)
        file.write_text(file.read_text().replace(side(change, "+"), side(change, "-")))

    def start_gdb(self, shell):
        shell.enter("echo ready")
        shell.expect("ready")
        return self.open("make", "gdb", TERM="dumb")

    def test_every_section_with_a_session_has_its_test(self):
        sessions = [title for title, text in SECTIONS.items() if "```text" in text]
        with open(__file__) as tests:
            self.assertCountEqual(re.findall(r'self\.follow\("(.*?)"', tests.read()), sessions)

    def test_a_sysfs_file(self):
        self.follow("Add a sysfs file")

    def test_an_ioctl(self):
        self.follow("Add an ioctl")

    def test_a_player(self):
        self.follow("Add a player")

    def test_stepping(self):
        shell = self.follow("Step through the module")
        shell.enter("exit $?")
        self.assertEqual(shell.status(), 0)

    def test_a_panic(self):
        shell = self.follow("A panic")
        self.assertEqual(shell.status(), 125)
        self.assertNotRegex(shell.seen, r"\b_R[A-Z]\w+\+0x")

    def test_a_sleep_in_an_interrupt(self):
        self.follow("Sleeping in an interrupt", ["--vng"])

    def test_a_deadlock_leaves_other_shells_and_gdb_working(self):
        self.follow("A deadlock")
        text = self.succeeds(ROOT / "scripts/gdb", "-batch", "-ex", "thread apply all backtrace")
        self.assertRegex(text, r"(?s)Thread 2.*do_idle.*Thread 1")
        # A command returns, though it leaves a task that hangs.
        hang = (
            "cat /sys/class/kxo/kxo/stuck & until grep -q ') D' /proc/$!/stat; do :; done; exit 3"
        )
        self.assertEqual(self.run_command(VM, "--attach", "sh", "-c", hang)[0], 3)

    def test_a_loop(self):
        self.follow("A loop that never ends")

    def test_a_leak(self):
        self.follow("A leak by a cycle of `Arc`s")

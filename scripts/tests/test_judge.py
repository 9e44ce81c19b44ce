# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Which lines of the kernel's log are a complaint."""

from support import ScriptTest, python

HEAR = """from kxo.vm.judge import *
judge = Judge("mine: ")
for line in sys.stdin.read().splitlines():
    judge.hear(line)
print(judge.take_complaint() + judge.take_complaint() + judge.from_qemu, end="")"""


class Judge(ScriptTest):
    def complaint(self, *lines):
        return self.succeeds(*python(HEAR), stdin="\n".join(lines).encode())

    def test_news_and_what_is_harmless_or_expected_are_none(self):
        lines = ("<6>[ 1.0] BUG", "<4>[ 1.0] hrtimer: interrupt took 9 ns", "<3>[ 1.0] mine: no")
        self.assertEqual(self.complaint(*lines, "qemu-system-x86_64: warning: slow"), "")

    def test_a_warning_takes_along_what_follows_at_once(self):
        lines = (
            "<3>[ 1.0] INFO: hung",
            "<6>[ 1.1] frame",
            "<6>[ 1.1] RAX: 00ff",
            "<6>[ 9.0] later",
        )
        self.assertEqual(self.complaint(*lines), "INFO: hung\nframe\n")

    def test_up_to_the_mark_only_a_bug_counts_while_allocations_are_made_to_fail(self):
        lines = ["<12>[ 1.0] kxo-vm: allocations may fail", "<4>[ 2.0] vmalloc error"]
        lines += ["<4>[ 4.0] WARNING: a", "<15>[ 6.0] kxo-vm: mark", "<4>[ 8.0] no memory"]
        self.assertEqual(self.complaint(*lines), "WARNING: a\nno memory\n")

    def test_the_loaders_own_warning_is_none_only_while_allocations_are_made_to_fail(self):
        warning = "WARNING: kernel/trace/trace_events.c:3147 at event_define_fields+0x41c/0x430"
        lines = ("<12>[ 1.0] kxo-vm: allocations may fail", f"<4>[ 2.0] {warning}")
        self.assertEqual(self.complaint(*lines, "<3>[ 2.1] error code is -12"), "")
        self.assertEqual(self.complaint(lines[1]), f"{warning}\n")

    def test_qemus_last_words_are_found_in_the_middle_of_a_line(self):
        words = "qemu: hardware error: EDU: DMA range"
        self.assertEqual(self.complaint(f"<6>[ 1.0] half a li{words}"), words)

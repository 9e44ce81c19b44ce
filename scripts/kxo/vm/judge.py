# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Takes the lines of a kernel's log, and says whether the kernel complained. kxo's tests, the labs
and a user's driver all ask here."""

import re

# A line's priority, its time and its text, as the console and `dmesg --raw` give them.
LINE = re.compile(r"<(\d+)>\[ *([\d.]+)\](?:\[ *[TC]\d+\])? ?(.*)")
WARNING = 4
# Parts of a report, such as a hung task's backtrace, have a lower level than its first line. So
# whatever follows a warning within this many seconds belongs to it.
AFTERMATH = 1.0
# What any module from outside draws, and remarks on an emulated CPU that a busy host keeps waiting.
HARMLESS = re.compile(
    r"loading out-of-tree module|module verification failed"
    r"|hrtimer: interrupt took|clocksource:|sched: (DL replenish|RT throttling)|hogged CPU"
)
# Left out of a report, but not of the log: rules, registers, and frames that the unwinder guessed at.
CLUTTER = re.compile(
    r"(Code|R(?!IP)[A-Z0-9]{2}|[FC]S|[CD]R\d|PKRU|x\d+ ?|sp |pstate): +[0-9a-f]{2,}\b| +\? \S+\+0x"
    r"|Hardware name: |Kernel Offset: |-+\[ .* \]-+$|[-=]*$"
    # arm64 spells out its fault register and its page tables.
    r"|(Mem|Data) abort info:|  (ESR|EC|SET|EA|FSC|ISV|CM|GCS) = |\w+ pgtable: |\[\w{16}\] pgd="
    r"|CPU features: |Memory Limit: "
)
# QEMU shares the console. It says this only as it gives up, perhaps in the middle of a line.
QEMU_ENDS = re.compile(r"qemu(-system-\w+)?: (?!.*warning:).*")

# A program in the VM logs this before it makes allocations fail. The allocators rightly remark on
# that, so up to the next mark only the report of a bug counts.
INJECTING = "kxo-vm: allocations may fail"
BUG = re.compile(r"BUG|WARNING:|Oops|INFO: |panic|LOCKUP|without sleeping")
# The module loader's way to say that it had no memory for a tracepoint's field. The load goes on.
NO_BUG = re.compile(r"WARNING: .* at event_define_fields\+")
# The guest logs this on request. Once it has arrived, so has all that came before.
MARK = "kxo-vm: mark"
MOST_LINES = 400

# For a debug kernel. It prints nothing if all is well. kmemleak reports an object at its second
# sighting, if it is five seconds old by then. The name tells the guest's spin.rs to be patient.
FIND_LEAKS = """
grep -qE 'debug_locks: +1' /proc/lockdep_stats || echo 'lockdep has switched itself off'
printf kmemleak >/proc/$$/comm; cd /sys/kernel/debug; sleep 5 &
echo scan >kmemleak && wait && echo scan >kmemleak && cat kmemleak || echo 'kmemleak is off'
"""


class Judge:
    def __init__(self, expected: str = "") -> None:
        """`expected` is a pattern for the warnings that the module under test is meant to log."""
        self._expected = re.compile(expected) if expected else None
        self._complaint: list[str] = []
        self._warned_at = -AFTERMATH
        self._injecting = False
        self.marks = 0
        # QEMU's own last words, if it was QEMU that ended the VM.
        self.from_qemu = ""

    def hear(self, line: str) -> str:
        """Gives the line's text if it belongs to a complaint, and else nothing."""
        if last_words := QEMU_ENDS.search(line):
            self.from_qemu = self.from_qemu or last_words[0]
        if not (parts := LINE.match(line)):
            return ""
        level, time, text = int(parts[1]) % 8, float(parts[2]), parts[3]
        if text in (MARK, INJECTING):
            self._injecting = text == INJECTING
            self.marks += text == MARK
            return ""
        if CLUTTER.match(text):
            return ""
        if level <= WARNING and self._counts(text):
            self._warned_at = time
        if time >= self._warned_at + AFTERMATH:
            return ""
        if len(self._complaint) < MOST_LINES:
            self._complaint.append(text)
        return text

    def _counts(self, warning: str) -> bool:
        if HARMLESS.search(warning) or (self._expected and self._expected.match(warning)):
            return False
        return not self._injecting or bool(BUG.search(warning) and not NO_BUG.match(warning))

    def take_complaint(self) -> str:
        """What the kernel has complained of since the last call. Nothing, if it hasn't."""
        lines, self._complaint = self._complaint, []
        # What comes later is no part of this one, or the next module would be blamed for it.
        self._warned_at = -AFTERMATH
        return "".join(f"{line}\n" for line in lines)

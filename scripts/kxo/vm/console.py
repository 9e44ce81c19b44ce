# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Takes the VM's console, and gives the kernel's reports: chosen by log level, and made readable."""

import os
import re
import select
import subprocess
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from ..host import environment

# The kernel is told to put each line's priority and time before it.
LINE = re.compile(r"<(\d+)>\[ *([\d.]+)\](?:\[ *[TC]\d+\])? ?(.*)")
WARNING = 4
# Parts of a report, such as a hung task's backtrace, have a lower level than its first line. So
# whatever follows a warning within this many seconds belongs to it.
AFTERMATH = 1.0
# Left out of a report, but not of the log: the registers, and frames that the unwinder only guessed at.
CLUTTER = re.compile(
    r"(Code|R(?!IP)[A-Z0-9]{2}|[FC]S|[CD]R\d|PKRU|x\d+ ?|sp |pstate): +[0-9a-f]{2,}\b| +\? \S+\+0x"
    r"|Hardware name: |Kernel Offset: |-+\[ .* \]-+$"
)
QUIET = 0.05


def demangled(text: str) -> str:
    names = ("c++filt", "--no-verbose", "--format=rust")
    return subprocess.check_output(names, input=text, text=True, env=environment())


def printable(data: bytes) -> str:
    """A module can log anything, and none of it may steer the user's terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", data.decode(errors="replace"))


class Console:
    """Reads the console in a thread of its own, and writes all of it to a log."""

    def __init__(self, pipe: int, log: Path) -> None:
        self.last_lines: deque[str] = deque(maxlen=20)
        # Nobody listens during the boot, whose warnings are about QEMU's hardware.
        self.on_report: Callable[[str], None] = lambda _: None
        self._warned_at = -AFTERMATH
        self._ended = False
        self._quiet_spells = 0
        self._changed = threading.Condition()
        log.parent.mkdir(parents=True, exist_ok=True)
        threading.Thread(target=self._read, args=(pipe, log.open("wb", 0)), daemon=True).start()

    def catch_up(self) -> None:
        """Returns once all that the kernel has printed so far has been reported."""
        with self._changed:
            spell = self._quiet_spells + 1
            self._changed.wait_for(lambda: self._ended or self._quiet_spells > spell, timeout=3)

    def wait_for_end(self) -> None:
        """Returns once QEMU has gone."""
        with self._changed:
            self._changed.wait_for(lambda: self._ended, timeout=10)

    def _read(self, pipe: int, log: BinaryIO) -> None:
        unread = b""
        with log, open(pipe, "rb", 0) as console:
            while not self._ended:
                quiet = not select.select([console], [], [], QUIET)[0]
                data = b"" if quiet else os.read(pipe, 65536)
                ended = not quiet and not data
                log.write(data)
                unread += data
                # A report is passed on in one piece, unless the kernel never stops talking.
                if not data or len(unread) > 16384:
                    lines, _, unread = (unread + b"\n" * ended).rpartition(b"\n")
                    self._report(printable(lines).splitlines())
                with self._changed:
                    self._quiet_spells += quiet
                    self._ended = ended
                    self._changed.notify_all()

    def _report(self, lines: list[str]) -> None:
        self.last_lines.extend(lines)
        chosen = ""
        for priority, time, text in (line.groups() for line in map(LINE.match, lines) if line):
            if int(priority) % 8 <= WARNING:
                self._warned_at = float(time)
            if float(time) < self._warned_at + AFTERMATH and not CLUTTER.match(text):
                chosen += f"{text}\n"
        if chosen:
            self.on_report(demangled(chosen))

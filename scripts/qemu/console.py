"""Picks the kernel's reports out of the console, and makes them readable."""

import re
import subprocess
import sys
from pathlib import Path

LIMIT = 1 << 20  # Bytes kept. The first report is the one that matters.
MOST_SHOWN = 100  # Lines.

# What starts a report, as opposed to the chatter of a normal boot.
TROUBLE = re.compile(
    r"panicked at|BUG|WARNING:|Oops|Kernel panic|INFO: |general protection|kmemleak: |^kxo: "
)
# Registers, frames that the unwinder only guessed at, and what every module's loading says.
NOISE = re.compile(
    r"^(Code|R(?!IP)[A-Z0-9]{2}|[FC]S|[CD]R\d|PKRU|x\d+ ?|sp |pstate|Hardware name|Kernel Offset):"
    r"|^ \? |^-+\[ |^kxo: (loading out-of-tree module|module verification failed)"
)


class Console:
    """All that the VM's kernel has printed, and how much of it the user has seen."""

    def __init__(self, log: Path) -> None:
        log.parent.mkdir(parents=True, exist_ok=True)
        self._log = log
        self._text = ""
        self._read = 0
        self._shown = 0

    def add(self, data: bytes) -> None:
        text = re.sub(r"[^\n\t -~]", "", data.decode(errors="replace"))
        self._text += text[: max(0, LIMIT - len(self._text))]

    def show_news(self, died: bool = False) -> None:
        """Shows new lines from the first report on; or the last lines, if the VM just died."""
        end = self._text.rfind("\n") + 1
        if end == self._read and not died:
            return
        self._log.write_text(self._text)
        lines = [
            line for line in self._text[self._read : end].splitlines() if not NOISE.search(line)
        ]
        self._read = end
        if not self._shown:
            first = next((n for n, line in enumerate(lines) if TROUBLE.search(line)), None)
            last_words = self._text.splitlines()[-20:] if died else []
            lines = last_words if first is None else lines[first:]
        if lines := lines[: MOST_SHOWN - self._shown]:
            heading = [] if self._shown else [f"kxo: the kernel said (all is in {self._log}):"]
            self._shown += len(lines)
            # The terminal may be raw, and then needs the carriage return.
            newline = "\r\n" if sys.stderr.isatty() else "\n"
            shown = heading + [f"  | {line}" for line in demangled(lines)]
            print(*shown, sep=newline, end=newline, file=sys.stderr)


def demangled(lines: list[str]) -> list[str]:
    names = ["c++filt", "--no-verbose", "--format=rust"]
    done = subprocess.run(names, input="\n".join(lines), capture_output=True, text=True, check=True)
    return done.stdout.splitlines()

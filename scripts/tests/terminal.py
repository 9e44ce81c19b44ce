# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Runs a command as a user at a terminal would."""

import contextlib
import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time

from support import PATIENCE, ROOT

PROMPT = r"kxo-vm:[^#]*# "


class Terminal(contextlib.AbstractContextManager):
    """A command on a pseudo-terminal of its own."""

    def __init__(self, *command, cwd=ROOT, **variables):
        self.master, self.slave = os.openpty()
        self.settings = termios.tcgetattr(self.slave)
        self.resize(30, 200)
        # One character for each byte. `expect` has got past the first `matched` of them.
        self.seen, self.matched = "", 0
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        environment = (
            os.environ | {"TERM": "xterm"} | {name: str(value) for name, value in variables.items()}
        )
        # Under `nohup` or `&` the command would inherit that SIGHUP or SIGINT is ignored.
        session = ("env", "--default-signal", "setsid", "-c")
        self.process = subprocess.Popen([*session, *command], cwd=cwd, env=environment, **streams)

    def __exit__(self, *_):
        self.process.terminate()
        self.read_until(lambda: self.process.poll() is not None)
        os.close(self.master)
        os.close(self.slave)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys.encode("latin-1"))

    def read_until(self, done):
        deadline = time.monotonic() + PATIENCE
        while not done():
            ended = self.process.poll() is not None
            if select.select([self.master], [], [], 0.05)[0]:
                self.seen += os.read(self.master, 65536).decode("latin-1")
            else:
                assert not ended or done(), self.seen
            assert time.monotonic() < deadline, self.seen

    def expect(self, pattern):
        """Waits for a match after the previous one, and returns all that came up to its end."""
        regex, start = re.compile(pattern), self.matched
        self.read_until(lambda: regex.search(self.seen, start))
        self.matched = regex.search(self.seen, start).end()
        return self.seen[start : self.matched]

    def enter(self, line):
        """Types a line at the VM's next prompt, and waits until the shell has taken it."""
        self.expect(PROMPT)
        self.type(f"{line}\r")
        # Readline ends bracketed paste when it hands the line on.
        self.expect(r"\x1b\[\?2004l\r")

    def status(self):
        self.read_until(lambda: self.process.poll() is not None)
        assert termios.tcgetattr(self.slave) == self.settings, "the terminal was not restored"
        return self.process.returncode

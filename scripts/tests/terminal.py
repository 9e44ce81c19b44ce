"""Runs a command as a user at a terminal would."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time

from support import PATIENCE, ROOT


class Terminal:
    """A command on a pseudo-terminal of its own."""

    def __init__(self, test, *command, **variables):
        self.master, self.slave = os.openpty()
        self.settings = termios.tcgetattr(self.slave)
        self.resize(30, 100)
        self.seen = b""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        environment = (
            os.environ | {"TERM": "xterm"} | {name: str(value) for name, value in variables.items()}
        )
        self.process = subprocess.Popen(
            ["setsid", "-c", *command], cwd=ROOT, env=environment, **streams
        )
        test.addCleanup(self.close)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys)

    def read_until(self, done):
        deadline = time.monotonic() + PATIENCE
        while not done():
            ended = self.process.poll() is not None
            if select.select([self.master], [], [], 0.05)[0]:
                self.seen += os.read(self.master, 65536)
            else:
                assert not ended or done(), self.seen
            assert time.monotonic() < deadline, self.seen

    def expect(self, text):
        self.read_until(lambda: text in self.seen)

    def status(self):
        self.read_until(lambda: self.process.poll() is not None)
        assert termios.tcgetattr(self.slave) == self.settings, "the terminal was not restored"
        return self.process.returncode

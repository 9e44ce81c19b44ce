# SPDX-License-Identifier: GPL-2.0 OR MIT
"""`scripts/vm` behaves like a local program."""

import contextlib
import fcntl
import os
import random
import re
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

from support import PATIENCE, ROOT, ScriptTest

VM = ROOT / "scripts/vm"


class Terminal:
    """A command on a pseudo-terminal of its own."""

    def __init__(self, test, *command):
        self.master, self.slave = os.openpty()
        self.settings = termios.tcgetattr(self.slave)
        self.resize(30, 100)
        self.seen = b""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        environment = os.environ | {"TERM": "xterm"}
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

    def qemu(self):
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if re.search(rf"\(qemu-system.*\) . {self.process.pid} ", stat.read_text()):
                    return stat
        raise AssertionError("QEMU is not running")


def is_running(stat):
    try:
        return ") Z " not in stat.read_text()
    except OSError:
        return False


class Vm(ScriptTest):
    def test_streams_arguments_folder_and_status(self):
        folder = self.tmp / "it's a, folder"
        folder.mkdir()
        data = random.Random(1).randbytes(1_000_000)
        script = 'sleep 9999 & cat; printf "[%s]" "$@" >/dev/stderr; uname -n >kept; exit 7'
        command = [VM, "sh", "-c", script, "-", "a  b", "$HOME", "'", ""]
        done = subprocess.run(
            command, cwd=folder, input=data, capture_output=True, timeout=PATIENCE, check=False
        )
        self.assertEqual(done.returncode, 7, done.stderr)
        self.assertTrue(done.stdout == data, "the data was changed")
        self.assertTrue(done.stderr.endswith(b"[a  b][$HOME]['][]"), done.stderr)
        self.assertEqual((folder / "kept").read_text(), "kxo-vm\n")

    def test_a_crash_is_shown(self):
        crash = "echo c >/proc/sysrq-trigger"
        status, text = self.run_command(VM, "sh", "-c", crash)
        self.assertEqual(status, 125, text)
        self.assertRegex(text, r"(?s)Kernel panic.*Call Trace.*the VM stopped")

    def test_every_key_and_resize_arrives_and_a_hung_guest_can_be_ended(self):
        script = """stty raw -echo; stty size; head -c 256 | od -An -v -tx1 -w256 | tr -d ' '
            trap 'stty size' WINCH; printf '\\033[?1049h'; echo waiting; while :; do sleep 0.1; done"""
        terminal = Terminal(self, VM, "sh", "-c", script)
        terminal.expect(b"30 100")
        terminal.type(bytes(range(256)))
        terminal.expect(bytes(range(256)).hex().encode())
        terminal.expect(b"waiting")
        terminal.resize(41, 77)
        terminal.expect(b"41 77")

        qemu = terminal.qemu()
        terminal.type(b"\x1d\x1d\x1d")
        terminal.expect(b"\x1b[?1049l")
        self.assertEqual(terminal.status(), 130)
        self.assertFalse(is_running(qemu))

    def test_killing_the_runner_leaves_no_qemu(self):
        terminal = Terminal(self, VM, "sh", "-c", "echo started; sleep 9999")
        terminal.expect(b"started")
        qemu = terminal.qemu()
        terminal.process.kill()
        deadline = time.monotonic() + 60
        while is_running(qemu):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def test_make_run_shows_games(self):
        terminal = Terminal(self, "make", "run", "PARAMS=tick_ms=1")
        terminal.expect(b"negamax")
        terminal.expect(b"won")
        terminal.type(b"\x1a")  # Ctrl-Z: with no shell to return to, it must carry on.
        terminal.read_until(lambda: terminal.seen.count(b"\x1b[?1049h") == 2)
        terminal.type(b"\x11")
        terminal.expect(b"Moves: ")
        self.assertEqual(terminal.status(), 0)

    def test_gdb_stops_in_the_module(self):
        commands = ("break kxo_rs::worker::hand_in", "continue", "backtrace")
        options = [word for command in commands for word in ("-ex", command)]
        text = self.succeeds(ROOT / "scripts/gdb", "-batch", *options)
        self.assertRegex(text, r"#0 +kxo_rs::worker::hand_in.*worker\.rs:\d+")

    def test_the_tour_shows_the_real_trace(self):
        def events(text):
            return re.findall(r"\[\d+\] \S+ +[\d.]+: (\w+):", text)

        traced = events(self.succeeds(VM, "scripts/trace-move"))
        tour = events((ROOT / "Documentation/tour.md").read_text())
        self.assertEqual(list(dict.fromkeys(traced)), tour)
        self.assertEqual(len(tour), 6)

    def test_a_bad_option_is_named(self):
        self.fails(VM, "--debgu", saying=["unknown option '--debgu'"])
        self.fails(VM, "--cpus", "0", saying=["--cpus takes a number"])

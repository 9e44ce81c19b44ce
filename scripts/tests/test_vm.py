# SPDX-License-Identifier: GPL-2.0 OR MIT
"""`scripts/vm` behaves like a local program."""

import contextlib
import os
import random
import re
import shlex
import subprocess
import time
from pathlib import Path

from support import PATIENCE, ROOT, VM, ScriptTest
from terminal import Terminal


def qemu_of(process):
    """The file in /proc that has the state of a QEMU that descends from the process."""
    for children in Path(f"/proc/{process}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in children.read_text().split():
                stat = Path(f"/proc/{child}/stat")
                if found := stat if "(qemu-system" in stat.read_text() else qemu_of(child):
                    return found
    return None


def is_running(stat):
    try:
        return ") Z " not in stat.read_text()
    except OSError:
        return False


class EitherRunner:
    """What holds with and without virtme-ng."""

    def test_streams_arguments_folder_and_status(self):
        folder = self.tmp / "it's a, folder"
        folder.mkdir()
        data = random.Random(1).randbytes(1_000_000)
        # The first sleep is an orphan, which the guest's init must reap without harm.
        script = """(sleep 0.1 & echo $! >orphan); sleep 9999 &
            while [ -e /proc/$(cat orphan) ]; do sleep 0.1; done
            cat; printf "[%s]" "$@" >/dev/stderr
            echo $(uname -n) $(nproc) $LANG $(grep -c virtme_ /proc/cmdline) >kept; exit 7"""
        command = [*self.VM, "--cpus", "4", "sh", "-c", script, "-", "a  b", "$HOME", "'", ""]
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | {"LANG": "C.UTF-8"},
            input=data,
            capture_output=True,
            timeout=PATIENCE,
            check=False,
        )
        self.assertEqual(done.returncode, 7, done.stderr)
        self.assertTrue(done.stdout == data, "the data was changed")
        self.assertTrue(done.stderr.endswith(b"[a  b][$HOME]['][]"), done.stderr)
        self.assertEqual(
            (folder / "kept").read_text(), f"kxo-vm 4 C.UTF-8 {int('--vng' in self.VM)}\n"
        )

    def test_every_key_and_resize_arrives_and_a_hung_guest_can_be_ended(self):
        script = """stty raw -echo; stty size; head -c 256 | od -An -v -tx1 -w256 | tr -d ' '
            trap 'stty size' WINCH; printf '\\033[?1049h'; echo waiting; while :; do sleep 0.1; done"""
        terminal = Terminal(self, *self.VM, "sh", "-c", script)
        terminal.expect(b"30 100")
        terminal.type(bytes(range(256)))
        terminal.expect(bytes(range(256)).hex().encode())
        terminal.expect(b"waiting")
        terminal.resize(41, 77)
        terminal.expect(b"41 77")

        qemu = qemu_of(terminal.process.pid)
        terminal.type(b"\x1d\x1d\x1d")
        terminal.expect(b"\x1b[?1049l")
        self.assertEqual(terminal.status(), 130)
        self.assertFalse(is_running(qemu))
        self.assertRegex(terminal.seen, b"--debug.*make gdb")

    def test_killing_the_runner_leaves_no_qemu(self):
        terminal = Terminal(self, *self.VM, "sh", "-c", "echo started; sleep 9999")
        terminal.expect(b"started")
        qemu = qemu_of(terminal.process.pid)
        terminal.process.kill()
        deadline = time.monotonic() + 60
        while is_running(qemu):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def test_make_shows_games(self):
        terminal = Terminal(self, "make", self.TARGET, "PARAMS=tick_ms=1")
        terminal.expect(b"negamax")
        terminal.expect(b"won")
        terminal.type(b"\x1a")  # Ctrl-Z: with no shell to return to, it must carry on.
        terminal.read_until(lambda: terminal.seen.count(b"\x1b[?1049h") == 2)
        terminal.type(b"\x11")
        terminal.expect(b"Moves: ")
        self.assertEqual(terminal.status(), 0)


class Vng(EitherRunner, ScriptTest):
    VM, TARGET = (VM, "--vng"), "vng"

    def test_the_vm_tests_run_in_a_vng_of_ones_own(self):
        self.succeeds("make", "vm-tests")
        kernel, vng = Path(os.environ["KXO_FAST_KERNEL"]), Path(os.environ["KXO_VNG"])
        command = [vng, "--run", kernel, "--disable-kvm", "--user", "root", "--force-9p"]
        command += ["--append", "root=/dev/root tsc=reliable", "--cwd", "/", "--exec"]
        command += [f"KXO_TESTS=example {shlex.quote(str(ROOT / 'tests/in-vm'))}"]
        text = self.succeeds(*command, PATH=f"{vng.parent}:{os.environ['PATH']}")
        self.assertRegex(text, r"test result: ok\. [1-9]")
        self.fails(ROOT / "tests/in-vm", saying=["run it in a virtme-ng shell"])


class Direct(EitherRunner, ScriptTest):
    VM, TARGET = (VM,), "run"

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
        self.assertEqual(len(tour), 5)

    def test_a_bad_option_is_named(self):
        self.fails(VM, "--debgu", saying=["unknown option '--debgu'"])
        self.fails(VM, "--cpus", "0", saying=["--cpus takes a number"])

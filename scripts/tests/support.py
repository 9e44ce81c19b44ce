# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What all tests of the scripts share."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VM = ROOT / "scripts/vm"
KERNEL = Path(os.environ["KXO_KERNEL"])
# Where a build for the fast kernel goes.
FAST = "build/fast-arm64" if os.environ.get("KXO_ARM64_ROOT") else "build/fast"
PATIENCE = 300  # Seconds.


def python(code, checkout=ROOT):
    """The command that runs some code with the scripts' package at hand, as scripts/main.py would."""
    start = f"import sys; sys.path[:0] = [{str(checkout / 'scripts')!r}]; from kxo.host import *"
    body = "".join(f"    {line}\n" for line in code.splitlines())
    return sys.executable, "-Bc", f"{start}\ntry:\n{body}except SetupError as e: sys.exit(str(e))"


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def copy_checkout(folder):
    """The files keep their dates, so Cargo has nothing to build again."""
    folder.mkdir(exist_ok=True)
    for name in ("kxo_rs", "labs", "scripts", "tests", "xo-user"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("Cargo.lock", "Cargo.toml", "Kbuild", "Makefile"):
        shutil.copy2(ROOT / name, folder)
    return folder


def blocks(markdown):
    """The kind and the text of each block of code."""
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", markdown)


def as_pattern(line):
    """In what the manual quotes, `...` stands for any text."""
    return ".*".join(map(re.escape, line.split("...")))


def side(diff, without):
    """A diff's lines as they were (without "+"), or as they become (without "-")."""
    return "".join(line[1:] for line in diff.splitlines(True) if not line.startswith(without))


class ScriptTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="kxo-test-")
        self.addCleanup(folder.cleanup)
        self.tmp = Path(folder.name)

    def run_command(self, *command, cwd=ROOT, stdin=b"", **variables):
        """Returns the exit status, and the output and errors as one text."""
        done = subprocess.run(
            [str(word) for word in command],
            cwd=cwd,
            env=os.environ | {name: str(value) for name, value in variables.items()},
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=PATIENCE,
            check=False,
        )
        return done.returncode, done.stdout.decode(errors="replace")

    def succeeds(self, *command, **options):
        status, text = self.run_command(*command, **options)
        self.assertEqual(status, 0, text)
        return text

    def fails(self, *command, saying, **options):
        status, text = self.run_command(*command, **options)
        self.assertNotEqual(status, 0, text)
        self.assertNotIn("Traceback (most recent", text)
        for words in saying:
            self.assertIn(words, text)
        return text

    def write(self, name, text, executable=False):
        path = self.tmp / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if executable else 0o644)
        return path

    def program(self, name, script, folder="system/usr/bin"):
        return self.write(f"{folder}/{name}", f"#!/bin/sh\n{script}\n", executable=True)


class NewDriver(ScriptTest):
    def new(self, name, *options):
        self.succeeds("make", "new", f"DIR={self.tmp / name}", *options)
        return self.tmp / name

    def edit(self, folder, old, new):
        """Changes the driver's source, and returns that file."""
        (source,) = folder.glob("*_main.rs")
        self.assertEqual(source.read_text().count(old), 1, old)
        source.write_text(source.read_text().replace(old, new))
        return source

    def line_of(self, source, words):
        """FILE:LINE."""
        before, found, _ = source.read_text().partition(words)
        self.assertTrue(found, words)
        return f"{source.name}:{len(before.split(chr(10)))}"

    def passes_on_the_debug_kernel(self, kind):
        folder = self.new("mine", f"KIND={kind}")
        text = self.succeeds("make", "test", "DEBUG=1", cwd=folder)
        self.assertRegex(text, r"(?s)\nok 1 mine.*Ran \d+ tests.*passed on the debug kernel")

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What the tests of the scripts share."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 600  # Seconds.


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
        for words in saying:
            self.assertIn(words, text)
        return text

    def write(self, name, text, executable=False):
        path = self.tmp / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if executable else 0o644)
        return path

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What the tests of the scripts share."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VM = ROOT / "scripts/vm"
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


RUSTC = "rustc 1.87.7 (abcdef012 2025-05-09)"
HEALTHY = {
    "MODULES": "y",
    "RUST": "y",
    "RUST_IS_AVAILABLE": "y",
    "RUSTC_VERSION_TEXT": f'"{RUSTC}"',
    "BINDGEN_VERSION_TEXT": '"bindgen 0.72.9"',
}
METADATA = ("libkernel.rmeta", "libcore.rmeta", "libmacros.so")


class MadeUpKernel(ScriptTest):
    def tool(self, name, says, folder="bin"):
        return self.write(f"{folder}/{name}", f"#!/bin/sh\necho '{says}'\n", executable=True)

    def kernel(self, release="7.3.1", version=None, metadata=METADATA, **options):
        """Makes a kernel tree and its tools; returns the variables that point to them."""
        config = (
            f"CONFIG_{name}={value}\n" for name, value in (HEALTHY | options).items() if value
        )
        self.write("kernel/.config", "".join(config))
        self.write("kernel/include/config/kernel.release", release)
        numbers = re.findall(r"\d+", version or release)
        defines = zip(("MAJOR", "PATCHLEVEL", "SUBLEVEL"), numbers, strict=False)
        header = "".join(f"#define LINUX_VERSION_{name} {number}\n" for name, number in defines)
        self.write("kernel/include/generated/uapi/linux/version.h", header)
        for name in ("Makefile", "Module.symvers", *(f"rust/{name}" for name in metadata)):
            self.write(f"kernel/{name}", "")
        self.tool("rustc", RUSTC)
        self.tool("bindgen", "bindgen 0.72.9")
        self.tool("uname", "7.3.1")
        return {
            "KDIR": self.tmp / "kernel",
            "PATH": f"{self.tmp}/bin:{os.environ['PATH']}",
            "KXO_CACHE": self.tmp / "cache",
            "KXO_SYSFS": self.tmp / "sys",
            "KXO_SYSTEM": self.tmp / "system",
            "RUST_LIB_SRC": self.write("library/core/src/lib.rs", "").parents[2],
            "RUSTUP_HOME": self.tmp / "rustup",
        }

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Each template passes its own tests in the arm64 VM. `make test-arm64` runs this."""

from support import NewDriver


class Templates(NewDriver):
    def passes(self, kind):
        folder = self.new("mine", f"KIND={kind}")
        self.assertRegex(self.succeeds("make", "test", cwd=folder), r"(?s)Ran \d+ tests.*passed")
        self.assertEqual(
            self.succeeds("make", "run", cwd=folder, stdin=b"arch").split()[-1], "aarch64"
        )

    def test_the_character_device(self):
        self.passes("char")

    def test_the_pci_driver(self):
        self.passes("pci")

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""`make lab` in the arm64 VM. `make test-arm64` runs this."""

from support import ScriptTest


class Verdicts(ScriptTest):
    def test_a_check_that_needs_watchpoints_is_not_called_ok(self):
        text = self.succeeds("make", "lab", "N=5", "SOLUTION=1")
        self.assertRegex(text, r"note +only on x86.*\nnot run the timer can't interrupt")

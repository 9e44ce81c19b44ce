# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What the scripts say to --help."""

from support import ROOT, ScriptTest


class Help(ScriptTest):
    def test_help_is_the_top_comment_and_no_more(self):
        for name in ("build", "install", "record-demo", "test", "vm", "bench/all"):
            with self.subTest(name):
                script = ROOT / "scripts" / name
                # The first two lines name the shell and the licence.
                comment = script.read_text().split("\n\n")[0].splitlines()[2:]
                _, text = self.run_command(script, "--help")
                self.assertEqual(text.splitlines(), [line[2:] for line in comment])

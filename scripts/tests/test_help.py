# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What the scripts say to --help."""

from support import ROOT, ScriptTest


class Help(ScriptTest):
    def test_help_is_the_top_comment_and_no_more(self):
        files = [*ROOT.glob("scripts/*"), *ROOT.glob("scripts/bench/*")]
        scripts = [f for f in files if f.is_file() and "lib/all.sh" in f.read_text()]
        self.assertIn(ROOT / "scripts/build", scripts)
        for script in scripts:
            with self.subTest(script.name):
                # The first two lines name the shell and the licence.
                comment = script.read_text().split("\n\n")[0].splitlines()[2:]
                text = self.succeeds(script, "--help")
                self.assertEqual(text.splitlines(), [line[2:] for line in comment])

# SPDX-License-Identifier: GPL-2.0 OR MIT
"""`make lab` as a learner uses it, in a copy of the checkout. `make test-labs` tests the checks."""

import json
import re

from support import ROOT, ScriptTest, copy_checkout


class Labs(ScriptTest):
    def setUp(self):
        super().setUp()
        self.checkout = copy_checkout(self.tmp / "kxo")

    def make(self, *words, saying=None, **options):
        if saying:
            return self.fails("make", *words, saying=saying, cwd=self.checkout, **options)
        return self.succeeds("make", *words, cwd=self.checkout, **options)

    def test_a_learner_goes_from_the_skeleton_to_a_pass_and_loses_nothing(self):
        answer = self.checkout / "my-labs/01-module/lab.rs"
        self.assertNotIn("passed", self.make("lab"))
        self.make("lab", "N=1", saying=["FAILED  insmod logs", "expected", "got", "look at"])
        self.assertRegex(answer.read_text(), "(?s)TODO 1.*TODO 2.*TODO 3")
        self.assertNotIn("cells\\n", answer.read_text())
        self.assertRegex(self.make("lab"), r"(?m)^1  started")

        answer.write_text("fn broken(\n")
        self.make("lab", "N=01", saying=["lab.rs:1", "doesn't build"])
        self.assertEqual(answer.read_text(), "fn broken(\n")

        # As an editor on Windows would save it.
        solution = (ROOT / "labs/01-module/solution.rs").read_text()
        saved = ("\ufeff" + solution.replace("\n", "\r\n")).encode()
        answer.write_bytes(saved)
        self.assertIn("Next: make lab N=2", self.make("lab", "N=1"))

        self.make("rust-analyzer")
        crates = json.loads((self.checkout / "rust-project.json").read_text())["crates"]
        self.assertIn(str(answer), [crate["root_module"] for crate in crates])

        self.make("clean")
        self.assertEqual(answer.read_bytes(), saved)
        self.assertEqual(re.findall(r"(?m)^(\d)  passed", self.make("lab")), ["1"])

    def test_a_wrong_number_is_refused_before_anything_is_written(self):
        for number in ("0", "10", "x", "../1", "1 2", "-1"):
            self.make("lab", f"N={number}", saying=["there is no lab", "1 to 9"])
        self.make("lab", "SOLUTION=1", saying=["say which lab"])
        self.assertFalse((self.checkout / "my-labs").exists())

    def test_the_start_of_the_tour_prints_what_it_shows(self):
        tour = (ROOT / "Documentation/tour.md").read_text()
        command, session = re.search(r"(?s)`make (lab N=.*?)`.*?```text\n(.*?)```", tour).groups()
        typed = "".join(re.findall(r"(?m)^\$ (.*\n)", session))
        shown = re.sub(r"(?m)^\$ .*\n", "", session)
        self.assertIn(shown, self.make(*command.split(), stdin=typed.encode()))
        self.assertFalse((self.checkout / "my-labs").exists())

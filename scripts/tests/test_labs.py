# SPDX-License-Identifier: GPL-2.0 OR MIT
"""`make lab` as a learner uses it, in a copy of the checkout. `make test-labs` tests the checks."""

import json
import os
import re
import subprocess

from support import ROOT, ScriptTest, copy_checkout
from terminal import Terminal

SOLUTION = (ROOT / "labs/01-module/solution.rs").read_text()


class Labs(ScriptTest):
    def setUp(self):
        super().setUp()
        self.checkout = copy_checkout(self.tmp / "kxo")

    def make(self, *words, saying=None, **options):
        if saying:
            return self.fails("make", *words, saying=saying, cwd=self.checkout, **options)
        return self.succeeds("make", *words, cwd=self.checkout, **options)

    def states(self):
        rows = re.findall(r"(?m)^(\d+) +(passed|started|to be checked again)", self.make("lab"))
        return dict(rows)

    def test_a_learner_goes_from_the_skeleton_to_a_pass_and_loses_nothing(self):
        answer = self.checkout / "my-labs/01-module/lab.rs"
        self.assertEqual(self.states(), {})
        with Terminal("make", "lab", "N=1", "WATCH=1", cwd=self.checkout) as watch:
            watch.expect(r"(?s)FAILED  .*expected.*got.*look at.*waiting for you")
            skeleton = answer.read_text()
            self.assertRegex(skeleton, "(?s)TODO 1.*TODO 2.*TODO 3")
            self.assertEqual(self.states(), {"1": "started"})

            answer.write_text("fn broken(\n")
            watch.expect(r"(?s)lab.rs:1.*doesn't build.*waiting for you")
            answer.write_text("")
            watch.expect(r"(?s)has no `module!`.*waiting for you")
            answer.write_text(SOLUTION.replace('"kxolab"', '"mine"'))
            watch.expect(r'(?s)has the name "mine".*waiting for you')

            # As an editor on Windows would save it, and with a date from before every build.
            saved = ("\ufeff" + SOLUTION.replace("\n", "\r\n")).encode()
            self.replace(answer, saved)
            watch.expect(r"(?s)Next: make lab N=2.*waiting for you")
            watch.type("\3")
            self.assertNotEqual(watch.status(), 0)
        self.assertEqual(self.states(), {"1": "passed"})

        self.make("rust-analyzer")
        crates = json.loads((self.checkout / "rust-project.json").read_text())["crates"]
        self.assertIn(str(answer), [crate["root_module"] for crate in crates])

        self.assertIn("01-module.old-1", self.make("lab", "N=01", "RESET=1"))
        self.assertEqual((answer.read_text(), self.states()), (skeleton, {"1": "started"}))
        self.make("clean")
        self.assertEqual((self.checkout / "my-labs/01-module.old-1/lab.rs").read_bytes(), saved)

    def replace(self, file, contents):
        """As `mv` of an old file does."""
        old = self.tmp / "old"
        old.write_bytes(contents)
        os.utime(old, (0, 0))
        old.rename(file)

    def test_a_teacher_marks_a_folder_from_an_archive_and_a_mark_belongs_to_its_bytes(self):
        # my-labs is a link, and has lost its Kbuild files. One of its links has become a file.
        (self.checkout / "my-labs").symlink_to(self.tmp / "a student")
        answer = self.write("a student/01-module/lab.rs", SOLUTION)
        self.write("a student/01-module/sys", "../../kxo_rs/sys")
        self.write("a student/03-ioctl/lab.rs", "fn broken(")

        # In 0.2.0 a mark was empty, and so can't say which answer earned it.
        self.write("a student/01-module/.passed", "")
        self.assertEqual(self.states()["1"], "to be checked again")

        def marks():
            make = ("make", "lab", "ALL=1", "JSON=1")
            done = subprocess.run(make, cwd=self.checkout, capture_output=True, check=False)
            self.assertNotEqual(done.returncode, 0)
            return [json.loads(line) for line in done.stdout.splitlines()]

        first, second, third, *others = marks()
        self.assertEqual(first, {"lab": 1, "name": "module", "state": "passed", "check": None})
        self.assertEqual(second["state"], "not started")
        self.assertEqual((third["state"], third["check"]), ("failed", "it builds"))
        self.assertEqual(3 + len(others), len(list(ROOT.glob("labs/*/checks.rs"))))

        self.replace(answer, SOLUTION.replace("pr_info!", "pr_debug!").encode())
        self.assertEqual(self.states()["1"], "to be checked again")
        self.assertEqual(marks()[0]["state"], "failed")
        self.assertEqual(self.states()["1"], "started")

    def test_a_wrong_wish_is_refused_before_anything_is_written(self):
        for number in ("0", "99", "x", "../1", "1 2", "-1"):
            self.make("lab", f"N={number}", saying=["there is no lab", "from 1 to"])
        self.make("lab", "SOLUTION=1", saying=["say which lab"])
        self.make("lab", "N=1", "JSON=1", saying=["goes with ALL=1"])
        self.make("lab", "N=1", "RESET=1", "SOLUTION=1", saying=["don't go together"])
        self.assertFalse((self.checkout / "my-labs").exists())

    def test_the_start_of_the_tour_prints_what_it_shows(self):
        tour = (ROOT / "Documentation/tour.md").read_text()
        command, session = re.search(r"(?s)`make (lab N=.*?)`.*?```text\n(.*?)```", tour).groups()
        typed = "".join(re.findall(r"(?m)^\$ (.*\n)", session))
        shown = re.sub(r"(?m)^\$ .*\n", "", session)
        self.assertIn(shown, self.make(*command.split(), stdin=typed.encode()))
        self.assertFalse((self.checkout / "my-labs").exists())

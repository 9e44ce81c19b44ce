# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Documentation/from-c.md: its Rust compiles, and each mistake gives the error that it quotes."""

import os

from support import KERNEL, ROOT, ScriptTest, as_pattern, blocks, side

BLOCKS = blocks((ROOT / "Documentation/from-c.md").read_text())
MODULE = "//! The page.\n#![allow(dead_code)]\n#[allow(unused)]\nmod sys;\n" + "".join(
    text for kind, text in BLOCKS if kind == "rust"
)


class Idioms(ScriptTest):
    def mistakes(self):
        """Each one's source and its error. A mistake is the diffs since the last error."""
        source = MODULE
        for kind, text in BLOCKS:
            if kind == "diff":
                self.assertEqual(source.count(side(text, "+")), 1, text)
                source = source.replace(side(text, "+"), side(text, "-"))
            elif kind == "text":
                yield source, text
                source = MODULE

    def compile(self, sources):
        """What the compiler says of each source. They are compiled side by side."""
        names = [f"crate{number}" for number in range(len(sources))]
        objects = [f"{name}.o" for name in names]
        kbuild = [f"obj-m := {' '.join(objects)}", "include $(src)/sys/rules.mk"]
        for name, source in zip(names, sources, strict=True):
            self.write(f"{name}.rs", source)
            # Kbuild puts these flags into a shell command, so each crate can have its own log.
            kbuild.append(f"RUSTFLAGS_{name}.o := 2>{self.tmp}/{name}.log")
        self.write("Kbuild", "\n".join(kbuild))
        (self.tmp / "sys").symlink_to(ROOT / "kxo_rs/sys")

        make = ("make", "-sk", f"-j{os.cpu_count()}", "-C", KERNEL)
        _, text = self.run_command(*make, f"RUSTC={os.environ['RUSTC']}", f"M={self.tmp}", *objects)
        self.assertTrue((self.tmp / objects[0]).exists(), text)
        return [(self.tmp / f"{name}.log").read_text() for name in names]

    def test_each_mistake_gives_the_error_that_the_page_quotes(self):
        sources, quotes = zip(*self.mistakes(), strict=True)
        right, *logs = self.compile([MODULE, *sources])
        self.assertEqual(right, "")
        for quote, log in zip(quotes, logs, strict=True):
            with self.subTest(quote):
                for line in quote.splitlines():
                    self.assertRegex(log, as_pattern(line))
